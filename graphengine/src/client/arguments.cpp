#include "troupe/graph/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "convert/numbers.hpp"
#include "format/typed_ids.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph {
namespace {

template <class... Integers>
std::optional<tensor<std::int64_t>> widened(const any_tensor& from) {
  std::optional<tensor<std::int64_t>> wide;
  const auto widen = [&](const auto& typed) { wide = internal::numbers_of(typed); };
  ((from.type() == dtype_of<Integers> ? widen(from.as<Integers>()) : void()), ...);
  return wide;
}

any_tensor tensor_of(const std::vector<edge_ids::row>& rows) {
  return {dtype::int64, {rows.size(), 3}, detail::buffer::copy_of(std::as_bytes(std::span{rows}))};
}

}  // namespace

tensor<std::int64_t> internal::flat_integers(const any_tensor& numbers, std::string_view what) {
  if (numbers.type() == dtype::int64)
    return any_tensor{dtype::int64, {numbers.size()}, detail::inside_of(numbers)}.as<std::int64_t>();
  const auto wide = widened<std::int32_t, std::int16_t, std::int8_t, std::uint64_t, std::uint32_t,
                            std::uint16_t, std::uint8_t>(numbers);
  if (!wide) throw input_error{fmt::format("{} must be integers, not {}", what, to_string(numbers))};
  return *wide;
}

std::int64_t internal::parse_id(std::string_view decimal, std::size_t position) {
  if (const std::optional<std::int64_t> id = parse_integer<std::int64_t>(decimal)) return *id;
  throw input_error{
      fmt::format("the node id at position {} is {}, which is not a whole number of 64 bits; graph::ids_of "
                  "takes text ids",
                  position, detail::shown(decimal))};
}

std::int64_t id_of(std::string_view name) {
  if (const std::optional<std::int64_t> number = internal::parse_plain_id(name)) return *number;
  return internal::id_space{}.hashed(name);
}

edge_ids::edge_ids(const any_tensor& rows) {
  if (rows.shape().size() != 2 || rows.shape()[1] != 3)
    throw input_error{fmt::format("edges must be rows of source, target and type, not {}", to_string(rows))};
  const tensor<std::int64_t> flat = internal::flat_integers(rows, "edges");
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    columns_[column] = tensor<std::int64_t>::uninitialized({rows.shape()[0]});
    for (std::size_t row = 0; std::int64_t & each : columns_[column].mutable_values())
      each = flat[3 * row++ + column];
  }
}

edge_ids::edge_ids(const std::vector<row>& rows) : edge_ids{tensor_of(rows)} {}

bool type_set::contains(std::int64_t type) const {
  return is_all_ || std::binary_search(types_.begin(), types_.end(), type);
}

void type_set::normalize() {
  std::sort(types_.begin(), types_.end());
  types_.erase(std::unique(types_.begin(), types_.end()), types_.end());
}

}  // namespace troupe::graph
