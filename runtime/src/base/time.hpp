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

/// Nanoseconds since the Unix epoch.
inline std::int64_t wall_clock_ns() {
  return std::chrono::nanoseconds{std::chrono::system_clock::now().time_since_epoch()}.count();
}

}  // namespace troupe::detail
