#pragma once

#include "execution/run.hpp"

namespace troupe::detail::datasets {

/// What must be known of a block before it is handed on. The first two may be without making it.
enum class need : std::uint8_t { rows, bytes, content };

/// The same items in the same order. This is the only place where blocks start: ahead of the one that is
/// wanted, within the run's budget, its `blocks_ahead` and two windows. A failure is thrown in its turn.
block_stream made_ahead(run& running, block_stream input, need wanted);

}  // namespace troupe::detail::datasets
