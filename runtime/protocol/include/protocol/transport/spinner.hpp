#pragma once

#include <mutex>

#include "base/time.hpp"
#include "troupe/detail/function_ref.hpp"

namespace troupe::detail {

/// Polls for a moment before its owner sleeps, since being woken costs more than most waits last. It yields
/// the core between polls, and gives up spinning for a while when that shows that others need the core.
class spinner {
public:
  /// Says whether `poll` came true. It runs under the lock, which is released in between, and not before
  /// `earliest`.
  bool spin(std::unique_lock<std::mutex>& held, function_ref<bool()> poll, deadline earliest = {});

private:
  int spins_to_skip_ = 0;
  int penalty_ = 0;
};

}  // namespace troupe::detail
