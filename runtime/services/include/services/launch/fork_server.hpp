#pragma once

// A fork server is an interpreter that has loaded troupe and run nothing of a job's. A worker that is forked
// from it starts in a few milliseconds. The worker is the node's own child, so the node treats it like any
// other.

#include "services/launch/child.hpp"
#include "troupe/detail/function_ref.hpp"

namespace troupe::detail {

/// The node's end.
class fork_server {
public:
  /// `worker` is how a worker would be started, but for its orders. Throws if the server cannot be started.
  explicit fork_server(child_config worker);

  /// Becomes readable when the server is ready, or has ended.
  const descriptor& socket() const { return socket_; }
  /// Call once, when the socket is readable. Returns false if the server has ended, or cannot fork safely.
  bool await_readiness();
  bool is_ready() const { return is_ready_; }

  /// Takes the descriptors from `worker`. Returns none if the server has failed.
  std::optional<pid_t> fork(const child_config& worker, const std::string& orders);

private:
  descriptor socket_;
  descriptor output_;  ///< Unread, since a worker that is not forked prints the same.
  std::optional<child> process_;
  bool is_ready_ = false;
};

/// The server's end; see `fork_workers`. A new worker has its orders in its environment.
void serve_forks(function_ref<void()> before, function_ref<void(bool)> after);

}  // namespace troupe::detail
