#pragma once

// The operators that keep the rows in order. Those that count need flows that `made_ahead` has counted.

#include "execution/run.hpp"

namespace troupe::detail::datasets {

flow limited(flow counted, limiting limit, stage_id stage);

/// Each window, in that many even blocks.
flow repartitioned(flow counted, std::int64_t blocks, stage_id stage);

/// Every block but the last of a window has a multiple of `batch_size` rows.
flow in_whole_batches(flow counted, std::int64_t batch_size);

flow united(flow first, flow second);

/// Keeps the blocks of `left`. Throws `input_error` if the two differ in length.
flow zipped(flow left, flow right, stage_id stage);

flow windowed(flow input, windowing size);

/// Reads the cache from its start, and fills it as needed.
flow replayed(cache& kept);

}  // namespace troupe::detail::datasets
