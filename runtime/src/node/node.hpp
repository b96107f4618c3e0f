#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/ids.hpp"
#include "base/system.hpp"
#include "node/address.hpp"
#include "protocol/message.hpp"

namespace troupe::detail {

/// What makes a node part of a cluster instead of one program's own.
struct cluster_config {
  std::filesystem::path credentials;
  std::filesystem::path folder;  ///< For this node's copies of programs, and its jobs' folders.
  address listen{};
  /// The head's address; without it, this node is the head and keeps its state in `database`.
  std::optional<address> join{};
  std::filesystem::path database{};
  std::filesystem::path authority{};
  node_id seat{};  ///< Names `folder`.
  /// Makes the head's service for `port::dashboard`, which is the command's business.
  std::unique_ptr<service> (*dashboard)(outbox&) = nullptr;
};

struct node_config {
  std::optional<double> cpus{};  ///< Default: all that the process may use.
  /// GPUs are found, and memory is all that the store leaves, unless they are given here.
  std::map<std::string, double> resources{};
  std::uint64_t store_bytes = 0;   ///< 0: 30% of the memory that the process may use.
  std::uint64_t memory_limit = 0;  ///< Of its processes together; 0 for only that of the machine.
  std::filesystem::path spill_folder{};
  std::optional<cluster_config> cluster{};
};

/// Assembles a node's services, and runs them on threads of its own.
class node {
public:
  /// Returns once it takes work, and every other node knows it.
  explicit node(const node_config& config);
  /// Ends its processes first.
  ~node();

  node_id id() const;

  // These are for a node of a cluster.

  /// Where other nodes reach it.
  std::string listening_at() const;
  /// Readable once the cluster has no more use for it.
  const descriptor& ending() const;
  /// Then: whether a new node should take its place.
  bool may_start_anew() const;
  /// If this is the head, stops the other nodes and forgets what is detached.
  void stop_cluster();

private:
  class parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace troupe::detail
