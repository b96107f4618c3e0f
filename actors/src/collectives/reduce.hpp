#pragma once

#include "troupe/detail/group.hpp"

namespace troupe::detail {

/// Combines `inputs` element by element, from the first to the last. Each is as large as `out`, and one of
/// them may be `out` itself.
void reduce(dtype type, reduce_op op, std::span<const buffer> inputs, std::span<std::byte> out);

}  // namespace troupe::detail
