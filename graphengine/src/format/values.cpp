#include "format/values.hpp"

#include <algorithm>
#include <ranges>

namespace troupe::graph::internal {
namespace {

constexpr std::size_t closing_zeros = 8;

constexpr std::size_t versions_header_bytes(std::size_t versions) {
  return 16 * versions + 12;
}

}  // namespace

std::string_view null_value(dtype type) {
  if (type == dtype::float16) return "\x4e\x7f";
  if (type == dtype::float32) return "\x4e\x55\xcc\x7f";
  return type == dtype::float64 ? "\x4e\x55\x4c\x4c\x4e\x55\xfc\x7f" : "";
}

void pad(std::span<std::byte> rest, std::string_view value, dtype type) {
  if (value.empty() || value != null_value(type)) {
    std::ranges::fill(rest, std::byte{0});
    return;
  }
  for (; !rest.empty(); rest = rest.subspan(value.size()))
    std::memcpy(rest.data(), value.data(), value.size());
}

std::optional<sparse_value> sparse_value::in(std::string_view bytes, std::size_t element_bytes) {
  if (bytes.size() < 2 * sizeof(std::uint32_t)) return std::nullopt;
  const std::size_t numbers = take_raw<std::uint32_t>(bytes);
  const auto dimensions = take_raw<std::uint32_t>(bytes);
  if (dimensions == 0 || dimensions > dimensions_max || numbers % dimensions != 0) return std::nullopt;
  const std::size_t entries = numbers / dimensions;
  const std::size_t coordinate_bytes = numbers * sizeof(std::int64_t);
  if (bytes.size() != coordinate_bytes + entries * element_bytes) return std::nullopt;
  return sparse_value{entries, dimensions, bytes.substr(0, coordinate_bytes), bytes.substr(coordinate_bytes)};
}

void sparse_value::append_header(std::string& bytes, std::size_t entries, std::uint32_t dimensions) {
  append_raw(bytes, static_cast<std::uint32_t>(entries * dimensions));
  append_raw(bytes, dimensions);
}

std::optional<versioned_value> versioned_value::in(std::string_view bytes) {
  if (bytes.size() < versions_header_bytes(1)) return std::nullopt;
  const versioned_value value{bytes};
  const std::size_t header = versions_header_bytes(value.size_);
  if (value.size_ == 0 || bytes.size() < header + closing_zeros || value.offset(0) != header ||
      value.offset(value.size_) != bytes.size() - closing_zeros)
    return std::nullopt;
  for (std::size_t version = 0; version < value.size_; ++version) {
    if (value.offset(version) > value.offset(version + 1)) return std::nullopt;
    if (version > 0 && value.created(version - 1) > value.created(version)) return std::nullopt;
  }
  return value;
}

std::string versioned_value::bytes_of(const std::vector<std::pair<std::int64_t, std::string>>& versions) {
  std::string bytes;
  append_raw(bytes, static_cast<std::uint32_t>(versions.size()));
  for (const auto& [created, value] : versions) append_raw(bytes, created);
  std::uint64_t offset = versions_header_bytes(versions.size());
  append_raw(bytes, offset);
  for (const auto& [created, value] : versions) append_raw(bytes, offset += value.size());
  for (const auto& [created, value] : versions) bytes += value;
  return bytes.append(closing_zeros, '\0');
}

std::string_view versioned_value::at_time(std::int64_t time) const {
  const std::ranges::iota_view<std::size_t, std::size_t> all{0, size_};
  const std::size_t known =
      std::ranges::partition_point(all, [&](std::size_t each) { return created(each) <= time; }) -
      all.begin();
  return known == 0 ? std::string_view{} : (*this)[known - 1];
}

}  // namespace troupe::graph::internal
