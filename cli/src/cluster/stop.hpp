#pragma once

#include <vector>

namespace troupe::cli {

/// Asks the nodes with these pids to stop, kills those that have not within 15 seconds, and waits for all.
/// To a head, SIGINT means that the whole cluster is to stop, and SIGTERM only that node.
void end_processes(const std::vector<int>& pids, int signal);

}  // namespace troupe::cli
