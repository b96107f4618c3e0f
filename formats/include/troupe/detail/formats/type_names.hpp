#pragma once

#include <optional>

#include "troupe/detail/formats/array.hpp"
#include "troupe/dtype.hpp"

namespace troupe::detail::formats {

inline constexpr std::string_view fixed_tensor_extension = "arrow.fixed_shape_tensor";
inline constexpr std::string_view ragged_tensor_extension = "arrow.variable_shape_tensor";

/// Of one row, such as `int64`, `float32[50]`, `timestamp[ms, tz=UTC]` or `list<string>`.
std::string type_name_of(const array& column);
/// Parses troupe's and pyarrow's type names, except tensors and extensions. Throws `input_error`.
array type_named(std::string_view name);

std::string format_of(dtype type);
/// The element type, if the rows are plain numbers or booleans.
std::optional<dtype> dtype_in(const array& column);
inline bool is_text(const array& column) {
  return column.format == "u" || column.format == "U";
}

struct tensor_type {
  dtype element;
  std::vector<std::int64_t> row_shape;
};

/// If its rows are numbers, or fixed lists of them to any depth.
std::optional<tensor_type> tensor_type_of(const array& column);
inline bool is_ragged(const array& column) {
  return column.format == "+s" && extension_of(column).first == ragged_tensor_extension;
}

}  // namespace troupe::detail::formats
