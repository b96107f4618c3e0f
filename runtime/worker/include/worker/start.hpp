#pragma once

#include "core/calls/extension.hpp"
#include "troupe/cluster.hpp"

namespace troupe::detail {

/// Starts the job of a program, or serves as a worker and never returns.
void start_process(program_description described, const init_options& options, const extension& extended);

}  // namespace troupe::detail
