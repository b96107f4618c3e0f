#pragma once

// A node's standing is its proof that it is still a member. It lasts for a time from the moment at which the
// node asked, and the head waits that long before it declares a lost node dead.

#include "base/time.hpp"

namespace troupe::detail {

inline constexpr std::chrono::milliseconds standing_time = 3s;

/// From a supervisor to a worker, and from that to its warden. Answered with `standing_renewed`, repeatedly.
struct standing_wanted {};

struct standing_renewed {
  std::chrono::nanoseconds until{};  ///< On the machine's steady clock.
};

/// To the membership, or to another warden. Answered with `standing_confirmed` if the sender is a member.
struct standing_queried {
  std::chrono::nanoseconds asked_at{};
};

struct standing_confirmed {
  std::chrono::nanoseconds asked_at{};
};

}  // namespace troupe::detail
