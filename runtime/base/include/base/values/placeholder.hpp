#pragma once

// An opaque value without a description ends in a stand-in: a plain approximation of the same content. When
// such a value is the root, `decode_with` reads the stand-in instead.

#include "troupe/detail/value.hpp"

namespace troupe::detail {

/// Reads the opaque value and not its stand-in, for the language that wrote it.
void decode_as_written(const value& encoded, function_ref<void(reader)> read);

}  // namespace troupe::detail
