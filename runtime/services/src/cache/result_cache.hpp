#pragma once

#include <deque>

#include "core/objects/object_table.hpp"
#include "protocol/messages/causes.hpp"
#include "services/cache/cache_folder.hpp"

namespace troupe::detail {

/// A timer message: another node's cache in the same folder may have let go of a key.
struct claims_tick {};

/// Serves the results of cached tasks from disk, and lets one task at a time compute a missing one. Large
/// results come and go through the store, as they do for any process.
class result_cache final : public service {
public:
  result_cache(outbox& out, std::span<std::byte> store) : out_{out}, objects_{out}, store_{store} {}

  void receive(const frame& in) override;

  void on(endpoint from, const cached_wanted& message);
  void on(endpoint from, claim_ended message);
  void on(endpoint from, const cache_listed& message);
  void on(endpoint from, const cache_cleared& message);
  void on(endpoint from, const claims_tick& message);
  void on(endpoint from, const cause_wanted& message);
  void on(endpoint from, const gone& message);

private:
  struct claim {
    object_id holder{};  ///< None while another process has the lock.
    std::shared_ptr<void> lock{};
    std::deque<cached_wanted> waiting{};
  };

  /// Nothing touches the disk until a task is cached.
  cache_folder& folder();
  void look_up(const cached_wanted& question, bool was_damaged = false);
  void on_miss(const cached_wanted& question, bool was_damaged);
  void send_result(const cached_wanted& question, const cache_folder::entry& found, value result,
                   std::span<std::byte> bytes);
  void keep(const claim_ended& ended, const outcome& opened, std::span<const std::byte> bytes);
  void release(const std::filesystem::path& entry);
  std::optional<cache_key> nearest_to(const cache_key& key);
  template <class Request>
  void ask_store(Request request, std::function<void(const outcome&)> then);

  outbox& out_;
  object_table objects_;
  std::span<std::byte> store_;
  std::optional<cache_folder> folder_;
  std::map<std::filesystem::path, claim> claims_;
  ticker<claims_tick> tick_{out_, 50ms};
  /// The keys of one function, kept until the next tick since a DAG asks about many steps at once.
  std::pair<std::string, std::vector<cache_key>> compared_;
};

}  // namespace troupe::detail
