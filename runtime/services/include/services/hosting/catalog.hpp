#pragma once

#include <filesystem>

#include "base/machine/credentials.hpp"
#include "core/calls/extension.hpp"
#include "protocol/messages/membership.hpp"
#include "services/launch/environment.hpp"
#include "services/launch/process_host.hpp"

namespace troupe::detail {

/// Runs services. Add them all before the first frame is routed.
class service_host {
public:
  enum class pace : bool {
    quick,     ///< Only computes, so the thread that wakes it may run it.
    blocking,  ///< Touches files or processes, so it has a thread of its own.
  };
  using factory = std::function<std::unique_ptr<service>(outbox&)>;

  /// Calls `make` at once.
  virtual void add(port at, pace speed, const factory& make) = 0;

protected:
  ~service_host() = default;
};

struct node_setup {
  const member& self;
  const std::vector<std::string>& gpus;
  std::span<std::byte> store;
  const std::filesystem::path& spill_folder;
  process_host& processes;
  std::optional<std::filesystem::path> folder;  ///< None for a private node.
  std::uint64_t memory_limit;
  const extension& extended;
  worker_starter start_worker_thread{};
};

/// Adds the services that every node runs, except a cluster node's membership agent and the head's registry.
void add_node_services(service_host& host, const node_setup& node);

struct head_setup {
  const member& self;
  const std::filesystem::path& database;
  const std::filesystem::path& authority;
  const std::filesystem::path& folder;
  std::vector<port> extensions;
  std::function<credential_identity(node_id)> identity_at;
  std::function<std::vector<node_id>()> linked_nodes;  ///< Without admin clients.
  std::function<void(node_id)> expel;
  std::function<void(port, const states_changed&)> tell;
  std::function<void()> start_anew;
};

struct head_state {
  std::shared_ptr<class member_store> members_on_disk;  ///< Must outlive the services.
  std::vector<std::uint64_t> revoked{};                 ///< Serial numbers of revoked credentials.
};

void add_head_services(service_host& host, head_state& made, const head_setup& head);

}  // namespace troupe::detail
