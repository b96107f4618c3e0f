#pragma once

#include <unistd.h>

#include "callbacks.hpp"
#include "session_core.hpp"

namespace troupe::detail {

/// Answers `troupe stack`. Reading the stacks may take a second, so it has a thread of its own.
class stack_reporter {
public:
  explicit stack_reporter(session_core& core) : core_{core} {}

  void on(endpoint from, const stacks_wanted& message);
  void stop() { reader_.stop(); }

private:
  session_core& core_;
  const pid_t first_thread_ = gettid();
  callback_thread reader_;
};

}  // namespace troupe::detail
