#pragma once

#include <mutex>

#include "base/time.hpp"
#include "troupe/detail/function_ref.hpp"

namespace troupe::detail {

/// Polls briefly before its owner sleeps, since a wake-up costs more than most waits last. It yields the core
/// between polls, and stops spinning for a while if other threads turn out to need the core.
class spinner {
public:
  /// Returns whether `poll` came true. `poll` runs under the lock, never before `earliest`.
  bool spin(std::unique_lock<std::mutex>& held, function_ref<bool()> poll, deadline earliest = {});

  /// A few times what it costs to sleep and be woken.
  static constexpr std::chrono::microseconds usual_time{50};
  std::chrono::microseconds time_max = usual_time;

private:
  int spins_to_skip_ = 0;
  int penalty_ = 0;
  bool has_own_core_ = false;  ///< The last yield came straight back.
};

}  // namespace troupe::detail
