#pragma once

#include "core/calls/extension.hpp"
#include "troupe/cluster.hpp"

namespace troupe::detail {

/// Starts the job of a program, or serves as a worker and never returns.
void start_process(program_description described, const init_options& options, const extension& extended);

/// Never returns if a node has started this process as a worker.
void serve_if_ordered(const program_description& described, const extension& extended);

/// Makes this process its job's fork server, and returns only in each new worker. The two functions are
/// called around each fork: the second in both processes, with whether this is the new one.
void fork_workers(function_ref<void()> before, function_ref<void(bool)> after);

}  // namespace troupe::detail
