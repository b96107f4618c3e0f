#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/ids.hpp"
#include "node/address.hpp"

namespace troupe::detail {

/// What makes a node part of a cluster instead of one program's own.
struct cluster_config {
  std::filesystem::path credentials;
  std::filesystem::path folder;  ///< For this node's copies of programs, and its jobs' folders.
  address listen{};
  /// The head's address; without it, this node is the head and keeps its state in `database`.
  std::optional<address> join{};
  std::filesystem::path database{};
  /// Called on any thread.
  std::function<void()> on_head_lost{};
};

struct node_config {
  std::optional<double> cpus{};  ///< Default: all that the process may use.
  /// GPUs are found, and memory is all that the store leaves, unless they are given here.
  std::map<std::string, double> resources{};
  std::uint64_t store_bytes = 0;  ///< 0: 30% of the memory that the process may use.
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
  /// Where other nodes reach it.
  address listening_at() const;

private:
  class parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace troupe::detail
