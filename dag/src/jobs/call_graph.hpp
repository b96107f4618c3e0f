#pragma once

// A job's calls as a graph of the one type.

#include "core/events/job_calls.hpp"
#include "troupe/detail/dag/history.hpp"

namespace troupe::detail::dag {

/// Groups that `like` has too get the names that they have in its graph.
graph_record graph_of_groups(const job_calls& calls, const job_calls* like = nullptr);
/// Has a vertex for each call that is kept, and one for the rest of each group.
graph_record graph_of_single_calls(const job_calls& calls);
graph_record graph_of_path(const job_calls& calls);

}  // namespace troupe::detail::dag
