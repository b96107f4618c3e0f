// Where a column's type is worked out from its cells, as in Python, it can depend on where a block ends.
// These give blocks the types that they would have had as one, or throw an `input_error` that names the
// column and both types.
#pragma once

#include "troupe/data/batch.hpp"

namespace troupe::detail::datasets {

bool have_same_columns(const data::batch& a, const data::batch& b);
/// An empty batch with the columns of `a`, then those that only `b` has, in types that hold both.
data::batch common_columns(const data::batch& a, const data::batch& b);
/// Converts `rows` to the columns of `model`. A missing column is filled with nulls.
data::batch conformed(const data::batch& rows, const data::batch& model);
void unify(std::span<data::batch> parts);

/// Casts `made` to `like`'s type if they differ only in width, unit or encoding, and no value changes.
data::any_column retyped(const data::any_column& made, const data::any_column& like);

}  // namespace troupe::detail::datasets
