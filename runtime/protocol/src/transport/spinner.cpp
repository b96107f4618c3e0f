#include "protocol/transport/spinner.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace troupe::detail {
namespace {

/// A yield this slow means that another thread needs the core. A sleeper would have been woken sooner, so
/// spinning pauses, for longer each time.
constexpr auto slow_yield = 1ms;
/// A yield this quick ran no other thread. Then several polls go between two yields, since a yield takes as
/// long as a tenth of a call.
constexpr auto idle_yield = 1us;
constexpr auto time_between_yields = 2us;
constexpr int penalty_max = 1024;

}  // namespace

bool spinner::spin(std::unique_lock<std::mutex>& held, function_ref<bool()> poll, deadline earliest) {
  if (spins_to_skip_ > 0) {
    --spins_to_skip_;
    return poll();
  }
  const deadline start = steady::now();
  for (deadline now = start, yielded = start;;) {
    if (now >= earliest && poll()) break;
    if (now - start >= time_max) return false;
    const deadline before = now = steady::now();
    if (has_own_core_ && now - yielded < time_between_yields) continue;
    held.unlock();
    sched_yield();
    held.lock();
    yielded = now = steady::now();
    has_own_core_ = now - before < idle_yield;
    if (now - before > slow_yield) spins_to_skip_ = penalty_ = std::min(2 * penalty_ + 8, penalty_max);
  }
  if (spins_to_skip_ == 0 && penalty_ > 0) --penalty_;
  return true;
}

}  // namespace troupe::detail
