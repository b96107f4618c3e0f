#pragma once

#include <vector>

namespace troupe::cli {

/// Asks the nodes with these pids to stop, kills those that have not within ten seconds, and waits for all.
void end_processes(const std::vector<int>& pids);

}  // namespace troupe::cli
