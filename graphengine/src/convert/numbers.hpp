#pragma once

// Numbers as people write them: with blanks around, a plus sign, or a whole number's `.0`.

#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "troupe/dtype.hpp"

namespace troupe::graph::internal {

std::string_view trimmed(std::string_view text);
/// Strips blanks and a leading plus sign.
std::string_view bare_number(std::string_view text);

/// Nothing unless the text is a whole number that fits.
template <std::integral T>
std::optional<T> parse_integer(std::string_view text) {
  text = bare_number(text);
  T value{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  const std::string_view rest = text.substr(end - text.data());
  const bool whole = rest.empty() || (rest[0] == '.' && rest.find_first_not_of('0', 1) == rest.npos);
  if (failure != std::errc{} || !whole) return std::nullopt;
  return value;
}

/// Nothing unless the text is an id just as troupe would print it.
std::optional<std::int64_t> parse_plain_id(std::string_view text);

// Nothing for text that is no number, or that is finite but too large.
std::optional<double> parse_double(std::string_view text);
std::optional<float> parse_float(std::string_view text);

/// Appends the number's bytes as a `type`. Returns false if the text is not a number, or does not fit.
bool append_number(std::string& bytes, dtype type, std::string_view text);

/// Returns nothing unless the number is finite as a `float`, and not negative.
std::optional<float> as_weight(std::optional<double> number);

/// Takes NumPy's other names too, such as `double` and `i8`.
std::optional<dtype> parse_dtype(std::string_view name);

}  // namespace troupe::graph::internal
