#pragma once

#include <sys/types.h>

#include <string_view>

namespace troupe::bench {

/// A new process of this program, which starts a private node, runs one task and then idles.
class driver {
public:
  /// The only argument of that process. It prints a line after its task, and ends when its input does.
  static constexpr std::string_view argument = "--first-task";

  /// Returns once the task's result has arrived.
  driver();
  driver(driver&&) = delete;
  ~driver() { end(); }

  /// The proportional set size of the process and all its descendants.
  double memory_mib() const;

private:
  void end() const noexcept;

  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace troupe::bench
