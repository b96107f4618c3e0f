#pragma once

// The operators in which any row of a window may go to any of its blocks. Their blocks have not started, and
// have one reader.

#include "execution/run.hpp"

namespace troupe::detail::datasets {

flow shuffled_windows(flow input, std::uint64_t seed, stage_id stage);
flow sorted_windows(run& running, flow input, const sorting& order, stage_id stage);
flow grouped_windows(run& running, flow input, const grouping& groups, stage_id stage);

}  // namespace troupe::detail::datasets
