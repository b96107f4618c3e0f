#pragma once

#include <chrono>
#include <cstdint>

namespace troupe::detail {

/// Times what a process does only once, such as loading code, so that it is not charged to the call or the
/// stage that needed it first.
class setup_timer {
public:
  setup_timer() = default;
  setup_timer(setup_timer&&) = delete;
  /// Assigns the total, so that a timer inside another is not counted twice.
  ~setup_timer() {
    if (is_wanted_) spent = before_ + (std::chrono::steady_clock::now() - began_);
  }

  void discard() { is_wanted_ = false; }

  /// By this thread, ever.
  static inline thread_local std::chrono::nanoseconds spent{};

private:
  bool is_wanted_ = true;
  std::chrono::nanoseconds before_ = spent;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

}  // namespace troupe::detail
