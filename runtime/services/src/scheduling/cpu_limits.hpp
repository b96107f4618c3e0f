#pragma once

#include <map>

#include "scheduling/lease_table.hpp"

namespace troupe::detail {

/// Counts the CPUs of jobs that have a limit. Every node reports a job's use to the job's own node before it
/// grants a lease, so that the count is never too low.
class cpu_limits {
public:
  explicit cpu_limits(outbox& out) : out_{out} {}

  void report(const lease_table& table);
  /// The CPUs that a job of this node holds on the other nodes.
  double cpus_elsewhere(endpoint job) const;

  void on(endpoint from, const cpus_held& message);
  void on(endpoint from, const gone& message);

private:
  outbox& out_;
  std::map<endpoint, double> reported_;                       ///< By job.
  std::map<std::pair<endpoint, endpoint>, double> received_;  ///< By job and scheduler.
};

}  // namespace troupe::detail
