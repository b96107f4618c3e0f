#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "troupe/detail/call.hpp"

namespace troupe::detail {

using namespace std::chrono_literals;

using steady = std::chrono::steady_clock;
using deadline = steady::time_point;

inline constexpr deadline never = deadline::max();

inline deadline deadline_after(timeout limit) {
  return limit ? steady::now() + *limit : never;
}

/// Saturates at 71 minutes. Using 32 bits keeps a reply small.
inline std::uint32_t in_microseconds(std::chrono::nanoseconds time) {
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(time / 1us, 0, UINT32_MAX));
}

inline std::int64_t wall_clock_ns() {
  return std::chrono::nanoseconds{std::chrono::system_clock::now().time_since_epoch()}.count();
}

}  // namespace troupe::detail
