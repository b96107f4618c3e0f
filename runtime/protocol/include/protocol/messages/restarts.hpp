#pragma once

#include <string>

#include "protocol/wire/message.hpp"

namespace troupe::detail {

/// From a new head to a launcher that the previous head may or may not have told to start the program.
struct program_queried {
  std::string name{};
};

/// The report that answers it, unless the program is running. If it ever ran, earlier reports say so.
struct program_absent {
  std::string name{};
  node_id asker{};
};

/// To the job manager, when the cluster is stopped: no running job restarts. Answered with nothing.
struct restarts_revoked {
  object_id reply{};
};

/// To a membership agent: the sender no longer needs the fencing lease.
struct fencing_lease_released {};

}  // namespace troupe::detail
