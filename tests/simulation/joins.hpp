#pragma once

#include <cstddef>

namespace troupe::simulation {

/// Starts that many nodes within a minute, and prints the head's messages for each. Only the head's
/// membership is real, since each real node would keep a list of all the others.
void run_joins(std::size_t node_count);

}  // namespace troupe::simulation
