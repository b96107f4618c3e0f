#pragma once

// The operators that keep the row order. A `counted` stream must have come through `made_ahead`.

#include "execution/run.hpp"

namespace troupe::detail::datasets {

block_stream limited(block_stream counted, limiting limit, stage_id stage);

block_stream repartitioned(block_stream counted, std::int64_t blocks, stage_id stage);

/// Every block but the last of a window has a multiple of `batch_size` rows.
block_stream in_whole_batches(block_stream counted, std::int64_t batch_size);

block_stream united(block_stream first, block_stream second);

/// Keeps the blocks of `left`. Throws `input_error` if the two differ in length.
block_stream zipped(block_stream left, block_stream right, stage_id stage);

block_stream windowed(block_stream input, windowing size);

/// Reads the cache from its start, and fills it as needed.
block_stream replayed(cache& kept);

}  // namespace troupe::detail::datasets
