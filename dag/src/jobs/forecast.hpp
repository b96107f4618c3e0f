#pragma once

#include "jobs/critical_path.hpp"

namespace troupe::detail::dag {

/// How long the job would have taken with so many CPUs, which may be infinite.
///
/// Only the time that tasks on the critical path were queued can shrink. For each such wait, the tasks that
/// ran meanwhile are scheduled again, on the job's CPUs and on the new number, and the difference is the
/// gain.
std::int64_t forecast_ns(const job_calls& calls, const job_groups& groups, const critical_path& path,
                         double cpus);

}  // namespace troupe::detail::dag
