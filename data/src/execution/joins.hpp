#pragma once

#include "execution/run.hpp"

namespace troupe::detail::datasets {

/// Runs the right side, and then the left, as far as it takes to see whether one is small enough to
/// broadcast. If neither is, both are shuffled by their keys.
block_stream joined_streams(run& running, block_stream left, block_stream right, const joining& join,
                            stage_id stage);

}  // namespace troupe::detail::datasets
