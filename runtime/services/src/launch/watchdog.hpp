#pragma once

#include "base/time.hpp"
#include "services/launch/child.hpp"

namespace troupe::detail {

/// Pauses a process group whenever its deadline has passed. It is a process of its own, so that it works
/// while the node's is frozen.
class watchdog {
public:
  /// Throws if it cannot be started.
  explicit watchdog(pid_t group);

  void let_run_until(deadline until) const;

private:
  pipe_ends deadlines_ = make_pipe();
  child process_;
};

}  // namespace troupe::detail
