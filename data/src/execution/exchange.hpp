#pragma once

// The all-to-all operators of a window. The blocks that they yield are unstarted and have one reader.

#include "execution/run.hpp"

namespace troupe::detail::datasets {

using block_list = std::vector<block_ptr>;

/// Gives `all.outputs` blocks. In each, the rows keep the order that they had.
generator<block_ptr> exchanged(block_list inputs, routing all);
block_ptr joined(const block_list& inputs);
block_ptr with_step(const block_ptr& before, row_action action, stage_id stage);

block_stream shuffled_windows(block_stream input, std::uint64_t seed, stage_id stage);
block_stream sorted_windows(run& running, block_stream input, const sorting& order, stage_id stage);
block_stream grouped_windows(run& running, block_stream input, const grouping& groups, stage_id stage);

}  // namespace troupe::detail::datasets
