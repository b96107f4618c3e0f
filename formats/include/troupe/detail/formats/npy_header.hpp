#pragma once

#include "troupe/detail/formats/byte_stream.hpp"
#include "troupe/tensor.hpp"

namespace troupe::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct npy_header {
  any_tensor no_rows;
  std::int64_t rows;
  bool is_swapped;
  bool is_by_columns;
  std::size_t size;
};

bool is_npy(byte_stream& bytes);

/// Consumes the header. Throws `input_error` unless the file holds an array of numbers.
npy_header read_npy_header(byte_stream& bytes, bool may_be_by_columns = false);

/// Turns a file's elements into values that C++ may read.
void make_native(std::span<std::byte> elements, dtype type, bool is_swapped);

/// The header's length does not depend on `rows`, so it can be rewritten once the count is known.
std::string npy_header_for(const any_tensor& model, std::int64_t rows);

}  // namespace troupe::detail
