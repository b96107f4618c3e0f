#pragma once

#include <span>

#include "troupe/detail/shape.hpp"

namespace troupe::detail {

/// On one line. A real that is not finite becomes null.
void append_json(std::string& out, std::span<const shape> shapes, shape_index type, const value& encoded);

/// Bytes that are not UTF-8 become U+FFFD.
std::string json_quoted(std::string_view text);

}  // namespace troupe::detail
