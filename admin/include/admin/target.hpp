#pragma once

#include <string>

namespace troupe::detail::observing {

/// Which cluster to talk to. Both default to the one in `TROUPE_HOME`.
struct target {
  std::string address;
  std::string credentials;
};

}  // namespace troupe::detail::observing
