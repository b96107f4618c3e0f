#pragma once

// A node's fencing lease proves that it is still a member. The lease runs from the moment at which the node
// asked for it, and the head waits as long before it declares a lost node dead.

#include "base/time.hpp"

namespace troupe::detail {

inline constexpr std::chrono::milliseconds fencing_lease_time = 3s;

/// From a supervisor to a worker, then to its membership agent. Each `fencing_lease_renewed` answers it.
struct fencing_lease_wanted {};

struct fencing_lease_renewed {
  std::chrono::nanoseconds until{};  ///< On the machine's steady clock.
};

/// To the membership or another node's agent. A member is answered with `fencing_lease_confirmed`.
struct fencing_lease_queried {
  std::chrono::nanoseconds asked_at{};
};

struct fencing_lease_confirmed {
  std::chrono::nanoseconds asked_at{};
};

}  // namespace troupe::detail
