#pragma once

#include <string>

namespace troupe::detail {

/// To a job's program: something for its user to read. If the job has no program, or that has ended, the text
/// goes to the job's log.
struct notice {
  std::string text{};
};

}  // namespace troupe::detail
