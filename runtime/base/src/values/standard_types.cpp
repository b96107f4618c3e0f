#include <fmt/format.h>

#include <boost/core/demangle.hpp>

#include "troupe/detail/encoding.hpp"
#include "troupe/detail/function.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

template <class Part>
buffer pairs_in(const reader& in) {
  const auto pairs = read_value<std::vector<std::array<Part, 2>>>(in);
  return buffer::copy_of(std::as_bytes(std::span{pairs}));
}

}  // namespace

buffer read_complex_numbers(const reader& in, dtype type) {
  // A call that gathers its numbers from refs gets a list.
  if (in.kind() != value_kind::tensor)
    return type == dtype::float32 ? pairs_in<float>(in) : pairs_in<double>(in);
  const any_tensor pairs = in.tensor();
  if (pairs.size() > 0 && (pairs.type() != type || pairs.shape().size() != 2 || pairs.shape()[1] != 2))
    throw input_error{
        fmt::format("expected complex numbers as {}[n, 2], found {}", name_of(type), to_string(pairs))};
  return inside_of(pairs);
}

buffer read_byte_string(const reader& in) {
  switch (in.kind()) {
    case value_kind::text:
    case value_kind::bytes: return in.shared_text();
    case value_kind::array:
    case value_kind::tensor: return inside_of(in.tensor().as<std::uint8_t>());
    default: {
      const auto listed = read_value<std::vector<std::uint8_t>>(in);
      return buffer::copy_of(std::as_bytes(std::span{listed}));
    }
  }
}

std::string read_bits(const reader& in, std::size_t count) {
  const std::string_view digits = in.text();
  if (digits.size() != count || digits.find_first_not_of("01") != std::string_view::npos)
    throw input_error{fmt::format("expected {} binary digits, found '{}'", count, digits.substr(0, 80))};
  return std::string{digits};
}

void require_item_count(std::size_t found, std::size_t wanted) {
  if (found != wanted) throw input_error{fmt::format("expected {} items, found {}", wanted, found)};
}

void throw_sliced(const std::type_info& actual, std::string_view declared) {
  throw input_error{fmt::format("a {} was given as a {}, and only that part would arrive: use a std::variant",
                                plain_name(boost::core::demangle(actual.name())), plain_name(declared))};
}

}  // namespace troupe::detail
