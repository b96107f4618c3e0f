#pragma once

#include <span>

#include "troupe/data/batch.hpp"

namespace troupe::detail::datasets {

/// Where a column's type is worked out from its cells, as in Python, it can depend on where a block ends.
/// This gives batches, which all have rows, the types that they would have had as one: columns take the first
/// one's order, nulls and empty lists take any type, `int64` beside `float64` becomes that, and arrays of
/// several shapes, or anything beside whole values, become whole values. Other differences stay.
void unify(std::span<data::batch> parts);

}  // namespace troupe::detail::datasets
