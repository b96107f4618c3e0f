#pragma once

// A node's fencing lease is its proof that it is still a member. It lasts for a time from the moment at which
// the node asked, and the head waits that long before it declares a lost node dead.

#include "base/time.hpp"

namespace troupe::detail {

inline constexpr std::chrono::milliseconds fencing_lease_time = 3s;

/// From a supervisor to a worker, and from that to its membership agent. Answered with
/// `fencing_lease_renewed`, repeatedly.
struct fencing_lease_wanted {};

struct fencing_lease_renewed {
  std::chrono::nanoseconds until{};  ///< On the machine's steady clock.
};

/// To the membership, or to another membership agent. Answered with `fencing_lease_confirmed` if the sender
/// is a member.
struct fencing_lease_queried {
  std::chrono::nanoseconds asked_at{};
};

struct fencing_lease_confirmed {
  std::chrono::nanoseconds asked_at{};
};

}  // namespace troupe::detail
