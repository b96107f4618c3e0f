#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/time.hpp"
#include "protocol/wire/frame.hpp"

namespace troupe::detail {

/// A service's clock and its reminders. The clock stands still while the service's process is paused, so that
/// after a pause the service does not time out peers that were paused with it.
///
/// A late wake-up reveals a pause, so a wake-up is due every second while any reminder is pending.
class service_timers {
public:
  /// `wake_after` asks for one call of `take_due` after that delay.
  explicit service_timers(std::function<void(std::chrono::milliseconds)> wake_after)
      : wake_after_{std::move(wake_after)} {}

  deadline now() const { return std::min(steady::now(), counts_until()) - paused_; }

  void add(std::chrono::milliseconds delay, const frame& reminder) {
    reminders_.emplace(now() + delay, copy_frame(reminder));
    ask_for_wake_up();
  }

  std::vector<frame_bytes> take_due() {
    if (const deadline arrived = steady::now(); wake_due_ && arrived >= *wake_due_) {
      paused_ += arrived - std::min(arrived, counts_until());
      wake_due_.reset();
    }
    std::vector<frame_bytes> due;
    for (const deadline until = now(); !reminders_.empty() && reminders_.begin()->first <= until;)
      due.push_back(std::move(reminders_.extract(reminders_.begin()).mapped()));
    ask_for_wake_up();
    return due;
  }

private:
  static constexpr std::chrono::milliseconds sleep_max = 1s;
  static constexpr std::chrono::milliseconds lateness_max = 500ms;

  deadline counts_until() const { return wake_due_ ? *wake_due_ + lateness_max : never; }

  void ask_for_wake_up() {
    if (reminders_.empty()) return;
    const auto delay = std::clamp(
        std::chrono::ceil<std::chrono::milliseconds>(reminders_.begin()->first - now()), 0ms, sleep_max);
    const deadline due = steady::now() + delay;
    if (wake_due_ && *wake_due_ <= due) return;
    wake_due_ = due;
    wake_after_(delay);
  }

  std::function<void(std::chrono::milliseconds)> wake_after_;
  std::multimap<deadline, frame_bytes> reminders_;
  std::optional<deadline> wake_due_;  ///< In real time, which includes pauses.
  steady::duration paused_{};
};

}  // namespace troupe::detail
