#include "troupe/detail/formats/npy_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace troupe::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t header_bytes_max = 1 << 16;
/// In the order of `dtype`.
constexpr std::array<std::string_view, 12> type_codes{"b1", "i1", "i2", "i4", "i8", "u1",
                                                      "u2", "u4", "u8", "f2", "f4", "f8"};

std::string_view after_key(byte_stream& bytes, std::string_view header, std::string_view key) {
  const std::size_t start =
      header.find_first_not_of("'\": ", std::min(header.find(key), header.size()) + key.size());
  if (start == std::string_view::npos) bytes.fail(fmt::format("the header has no '{}'", key));
  return header.substr(start);
}

std::vector<std::int64_t> parse_shape(byte_stream& bytes, std::string_view text) {
  std::vector<std::int64_t> shape;
  text = text.substr(0, text.find(')'));
  for (std::size_t at = 0; (at = text.find_first_not_of("(, L", at)) != std::string_view::npos;) {
    const auto [end, failure] = std::from_chars(text.begin() + at, text.end(), shape.emplace_back());
    if (failure != std::errc{} || shape.back() < 0) bytes.fail("the header's shape is damaged");
    at = end - text.begin();
  }
  if (shape.empty()) bytes.fail("it holds a single number, so it has no rows");
  std::int64_t size = sizeof(double);
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(size, std::max<std::int64_t>(extent, 1), &size))
      bytes.fail("the header's shape is damaged");
  }
  return shape;
}

}  // namespace

bool is_npy(byte_stream& bytes) {
  return bytes.peek(npy_magic.size()).starts_with(npy_magic);
}

npy_header read_npy_header(byte_stream& bytes, bool may_be_by_columns) {
  constexpr std::size_t length_offset = 8;
  const std::string_view start = bytes.peek(length_offset + 4);
  if (start.size() < length_offset + 4 || !start.starts_with(npy_magic))
    bytes.fail("this is not an npy file");
  const int version = static_cast<unsigned char>(start[npy_magic.size()]);
  if (version < 1 || version > 3) bytes.fail(fmt::format("npy version {} is not known", version));
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::copy_n(start.begin() + length_offset, length_bytes, reinterpret_cast<char*>(&length));
  const std::size_t size = length_offset + length_bytes + length;
  if (size > header_bytes_max || bytes.peek(size).size() < size) bytes.fail("the header is damaged");
  const std::string_view header = bytes.peek(size).substr(length_offset + length_bytes, length);

  std::string_view type = after_key(bytes, header, "descr");
  type = type.substr(0, type.find_first_of("'\"", 1));
  const auto* code = std::ranges::find(type_codes, type.substr(1));
  if (code == type_codes.end())
    bytes.fail(fmt::format("its elements are no plain numbers: their type begins {}", type.substr(0, 20)));
  std::vector<std::int64_t> shape = parse_shape(bytes, after_key(bytes, header, "shape"));
  const bool is_by_columns =
      shape.size() > 1 && after_key(bytes, header, "fortran_order").starts_with("True");
  if (is_by_columns && !may_be_by_columns)
    bytes.fail("it is stored by columns; save numpy.ascontiguousarray of it");

  const std::int64_t rows = std::exchange(shape.front(), 0);
  const bool is_swapped = type.starts_with('>');
  bytes.consume(size);
  return {any_tensor::zeros(static_cast<dtype>(code - type_codes.begin()), shape), rows, is_swapped,
          is_by_columns, size};
}

void make_native(std::span<std::byte> elements, dtype type, bool is_swapped) {
  const std::size_t size = size_of(type);
  for (std::size_t at = 0; is_swapped && at < elements.size(); at += size)
    std::ranges::reverse(elements.subspan(at, size));
  if (type != dtype::boolean) return;
  for (std::byte& truth : elements) truth = std::byte{truth != std::byte{0}};
}

std::string npy_header_for(const any_tensor& model, std::int64_t rows) {
  constexpr std::size_t start_bytes = 10;
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({:19},{}), }}",
                  size_of(model.type()) == 1 ? '|' : '<', type_codes[static_cast<std::size_t>(model.type())],
                  rows, fmt::join(std::span{model.shape()}.subspan(1), ","));
  text.resize(round_up(start_bytes + text.size() + 1, 64) - start_bytes, ' ');
  text.back() = '\n';
  const std::array start{'\1', '\0', static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
  return std::string{npy_magic}.append(start.begin(), start.end()) + text;
}

}  // namespace troupe::detail
