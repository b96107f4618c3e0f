#pragma once

#include <memory>
#include <string>

namespace troupe::detail {

/// The descriptor that the node gave this process for a crash's stack, or -1.
int crash_report_descriptor();

/// What to do about a signal that already has a handler, from the program or a sanitizer.
enum class other_handlers : bool { run_alone, run_afterwards };

/// Makes a crash write its stack to `crash_report_descriptor()` before the signal takes its course.
void report_crashes(other_handlers others = other_handlers::run_alone);

/// After `report_crashes`: uncaught exceptions and failed assertions go into the report, not to standard
/// error.
void report_uncaught_exceptions();

/// Adds lines to the report of a process that is about to exit. See `readable_trace` for the format.
void add_to_crash_report(const std::string& lines);

/// For libbacktrace. A frame without a name is still worth having.
inline void ignore_backtrace_error(void*, const char*, int) {}

/// Gives this thread's crash handler a stack of its own, so that it can report an overflow too.
class crash_stack {
public:
  crash_stack();
  crash_stack(crash_stack&&) = delete;
  ~crash_stack();

private:
  std::unique_ptr<char[]> memory_;
};

}  // namespace troupe::detail
