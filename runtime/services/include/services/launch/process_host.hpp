#pragma once

#include "protocol/wire/message.hpp"

namespace troupe::detail {

/// Why a worker has gone.
inline constexpr std::string_view stopped_with_node = "was stopped with its node";

/// To the launcher: a descriptor that it armed is readable.
struct descriptor_ready {
  int fd = -1;
};

/// To the launcher: a worker has closed its channel, and must be killed unless it is already ending.
struct worker_hung_up {
  endpoint worker{};
};

/// To the launcher: end every process, then call `on_all_ended`.
struct node_stopping {};

/// What the launcher needs from its node, besides messages.
class process_host {
public:
  /// Has one `descriptor_ready` sent when `fd` becomes readable.
  virtual void arm(int fd) = 0;
  /// Call before closing a descriptor that was ever armed.
  virtual void forget(int fd) = 0;

  /// From now on the worker may connect, and can be watched.
  virtual void on_worker_started(endpoint worker) = 0;
  /// Tells the scheduler and watchers, after the worker's last frames. The worker need not have started.
  virtual void on_worker_ended(endpoint worker, std::string reason) = 0;
  virtual void on_all_ended() = 0;

  /// An endpoint that stands for a job with no program. It can be watched until it is closed.
  virtual endpoint open_job() = 0;
  virtual void close_job(endpoint job) = 0;

protected:
  ~process_host() = default;
};

/// From the node: a worker has reached `init`.
struct worker_connected {
  endpoint worker{};
};

}  // namespace troupe::detail
