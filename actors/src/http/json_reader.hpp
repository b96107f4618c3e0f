#pragma once

#include <simdjson.h>

#include <span>

#include "troupe/detail/shape.hpp"

namespace troupe::detail {

/// Encodes parsed JSON as the C++ type would be. Throws `input_mismatch` with a path below `field`.
value value_from_json(std::span<const shape> shapes, shape_index type, simdjson::dom::element given,
                      const std::string& field);

/// Whether the JSON is of the right sort, whatever is inside it.
bool may_be(std::span<const shape> shapes, shape_index type, simdjson::dom::element given);

std::string shortened(std::string_view text);

}  // namespace troupe::detail
