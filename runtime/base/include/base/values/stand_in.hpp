#pragma once

// An opaque value without a description ends in a stand-in: the same content in plain form, as far as that
// can hold it. `decode_with` shows the stand-in in place of such a root.

#include "troupe/detail/value.hpp"

namespace troupe::detail {

/// For the language that wrote it.
void decode_as_written(const value& encoded, function_ref<void(reader)> read);

}  // namespace troupe::detail
