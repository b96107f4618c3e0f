#pragma once

#include <memory>

namespace troupe::detail {

/// Has a crash write its stack to the descriptor that the node gave this process, before the signal takes its
/// course. Signals that the program or a sanitizer already handles are left alone.
void report_crashes();

/// For libbacktrace. A frame without a name is still worth having.
inline void ignore_backtrace_error(void*, const char*, int) {}

/// Gives this thread's crash handler a stack of its own, so that it can report an overflow too.
class crash_stack {
public:
  crash_stack();
  crash_stack(const crash_stack&) = delete;
  crash_stack& operator=(const crash_stack&) = delete;
  ~crash_stack();

private:
  std::unique_ptr<char[]> memory_;
};

}  // namespace troupe::detail
