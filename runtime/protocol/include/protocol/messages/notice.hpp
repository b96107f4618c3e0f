#pragma once

#include <string>

namespace troupe::detail {

/// To a job's program: text for the user. If there is no running program, it goes to the job's log.
struct notice {
  std::string text{};
};

}  // namespace troupe::detail
