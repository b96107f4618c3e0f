#pragma once

#include "execution/run.hpp"

namespace troupe::detail::datasets {

/// What must be known of a block before it is passed on. Sizes may be known without making the block.
enum class need : std::uint8_t { rows, bytes, content };

/// Passes `input` through in order. Only this starts blocks: it runs ahead of the reader, within the run's
/// budget, `blocks_ahead` and two windows. A failure is thrown when the reader reaches that block.
block_stream made_ahead(run& running, block_stream input, need wanted);

}  // namespace troupe::detail::datasets
