#pragma once

#include "files/formats.hpp"
#include "text/byte_stream.hpp"

namespace troupe::detail::datasets {

struct npy_header {
  any_tensor no_rows;
  std::int64_t rows;
  bool is_swapped;
  std::size_t size;
};

/// Consumes it. Throws `input_error` unless the file holds an array of numbers in C's order.
npy_header read_npy_header(byte_stream& bytes);

void require_alike(const npy_header& header, const any_tensor& no_rows, const std::string& file);

data::batch parse_npy(std::string_view bytes, std::int64_t rows, const npy_format& format);

/// Its length does not depend on `rows`, so it can be written again once those are known.
std::string npy_header_for(const any_tensor& model, std::int64_t rows);

}  // namespace troupe::detail::datasets
