#include "convert/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "format/values.hpp"

namespace troupe::graph::internal {
std::optional<double> parse_double(std::string_view text) {
  text = bare_number(text);
  double value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, failure] = fast_float::from_chars(text.data(), last, value);
  // Only later releases of fast_float report a number out of range, and they report underflow that way too.
  if (failure == std::errc::invalid_argument || end != last) return std::nullopt;
  if (std::isinf(value) && text.find_first_of("iI") == std::string_view::npos) return std::nullopt;
  return value;
}

namespace {

std::optional<float16> parse_half(std::string_view text) {
  const std::optional<double> value = parse_double(text);
  if (!value) return std::nullopt;
  const int sign = std::signbit(*value) ? 0x8000 : 0;
  const auto half = [&](int magnitude) { return float16{static_cast<std::uint16_t>(sign | magnitude)}; };
  const double size = std::fabs(*value);
  if (std::isnan(size)) return half(0x7e00);
  if (std::isinf(size)) return half(0x7c00);
  if (size >= 65520) return std::nullopt;
  // The significand's leading bit carries into the exponent, which suits subnormal numbers too.
  const int exponent = std::max(std::ilogb(size), -14);
  return half(((exponent + 14) << 10) + static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent))));
}

std::optional<bool> parse_bool(std::string_view text) {
  text = trimmed(text);
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  const std::optional<unsigned> digit = parse_integer<unsigned>(text);
  if (!digit || *digit > 1) return std::nullopt;
  return *digit == 1;
}

template <class T>
bool append_parsed(std::string& bytes, std::optional<T> value) {
  if (value) append_raw(bytes, *value);
  return value.has_value();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view bare_number(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return text;
}

std::optional<std::int64_t> parse_plain_id(std::string_view text) {
  std::int64_t id = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), id);
  if (failure != std::errc{} || end != text.end() || (text.size() > 1 && text[0] < '1')) return std::nullopt;
  return id;
}

std::optional<float> as_weight(std::optional<double> number) {
  if (!number || *number < 0 || !std::isfinite(static_cast<float>(*number))) return std::nullopt;
  return std::fabs(static_cast<float>(*number));  // -0 would sort as 0, but be stored as other bytes.
}

std::optional<float> parse_float(std::string_view text) {
  // By way of a double, as NumPy does it, so that the bits equal those that DeepGNN stores.
  const std::optional<double> value = parse_double(text);
  if (!value || std::isinf(static_cast<float>(*value)) != std::isinf(*value)) return std::nullopt;
  return static_cast<float>(*value);
}

bool append_number(std::string& bytes, dtype type, std::string_view text) {
  switch (type) {
    case dtype::boolean: return append_parsed(bytes, parse_bool(text));
    case dtype::int8: return append_parsed(bytes, parse_integer<std::int8_t>(text));
    case dtype::int16: return append_parsed(bytes, parse_integer<std::int16_t>(text));
    case dtype::int32: return append_parsed(bytes, parse_integer<std::int32_t>(text));
    case dtype::int64: return append_parsed(bytes, parse_integer<std::int64_t>(text));
    case dtype::uint8: return append_parsed(bytes, parse_integer<std::uint8_t>(text));
    case dtype::uint16: return append_parsed(bytes, parse_integer<std::uint16_t>(text));
    case dtype::uint32: return append_parsed(bytes, parse_integer<std::uint32_t>(text));
    case dtype::uint64: return append_parsed(bytes, parse_integer<std::uint64_t>(text));
    case dtype::float16: return append_parsed(bytes, parse_half(text));
    case dtype::float32: return append_parsed(bytes, parse_float(text));
    case dtype::float64: return append_parsed(bytes, parse_double(text));
  }
  return false;
}

std::optional<dtype> parse_dtype(std::string_view name) {
  using enum dtype;
  static constexpr std::pair<std::string_view, dtype> aliases[] = {
      {"bool_", boolean},     {"byte", int8},        {"short", int16},
      {"intc", int32},        {"int", int64},        {"int_", int64},
      {"long", int64},        {"longlong", int64},   {"ubyte", uint8},
      {"ushort", uint16},     {"uintc", uint32},     {"uint", uint64},
      {"ulong", uint64},      {"ulonglong", uint64}, {"half", dtype::float16},
      {"single", float32},    {"float", float64},    {"float_", float64},
      {"double", float64},    {"i1", int8},          {"i2", int16},
      {"i4", int32},          {"i8", int64},         {"u1", uint8},
      {"u2", uint16},         {"u4", uint32},        {"u8", uint64},
      {"f2", dtype::float16}, {"f4", float32},       {"f8", float64}};
  if (const std::optional<dtype> type = dtype_named(name)) return type;
  for (const auto& [alias, type] : aliases) {
    if (alias == name) return type;
  }
  return std::nullopt;
}

}  // namespace troupe::graph::internal
