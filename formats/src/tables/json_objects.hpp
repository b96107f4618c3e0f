#pragma once

#include <simdjson.h>

#include "troupe/detail/formats/json.hpp"
#include "troupe/detail/function_ref.hpp"

namespace troupe::detail::formats {

using json = simdjson::dom::element;

/// Marks a text column that accepts any value and stores it as JSON.
inline constexpr std::int64_t any_value_flag = 1 << 17;
/// Marks a type that the user declared, for which rounding is allowed.
inline constexpr std::int64_t declared_flag = 1 << 18;

json_layout layout_in(std::string_view head);
/// Calls `use` for each object. Skips an unfinished last one unless `ends_file`. Throws `bad_text`.
void each_object(std::string_view text, json_layout layout, bool ends_file,
                 function_ref<void(json, std::string_view)> use);

inline bool is_exact_real(std::int64_t number) {
  constexpr std::int64_t exact_max = std::int64_t{1} << 53;
  return number >= -exact_max && number <= exact_max;
}

/// Every row has a cell for every key, so objects that use ids as keys would cost the square of their number.
inline bool is_too_sparse(std::size_t rows, std::size_t keys, std::size_t values) {
  return rows * keys > std::max<std::size_t>(8 << 20, 200 * values);
}

/// In quotes. Throws `input_error` unless it is UTF-8.
void append_json_text(std::string& out, std::string_view text);

}  // namespace troupe::detail::formats
