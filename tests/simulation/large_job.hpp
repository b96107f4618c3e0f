#pragma once

#include <cstddef>

namespace troupe::simulation {

/// Runs 500 tasks for each node without faults, checks their results, and prints the traffic as JSON.
void run_large_job(std::size_t node_count);

}  // namespace troupe::simulation
