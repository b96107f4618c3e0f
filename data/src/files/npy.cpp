#include "files/npy.hpp"

#include <fmt/format.h>

#include "troupe/detail/datasets/dtypes.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {

void require_alike(const npy_header& header, const any_tensor& no_rows, const std::string& file) {
  if (header.no_rows == no_rows) return;
  throw input_error{fmt::format("{}: its rows are {}, but those of the first file are {}", file,
                                data::any_column{header.no_rows}.type(), data::any_column{no_rows}.type())};
}

std::int64_t rows_per_block(const any_tensor& no_rows, std::int64_t block_bytes) {
  const auto row_bytes = static_cast<std::int64_t>(bytes_per_row(no_rows));
  return std::max<std::int64_t>(1, block_bytes / std::max<std::int64_t>(1, row_bytes));
}

data::batch parse_npy(std::string_view bytes, std::int64_t rows, const npy_format& format) {
  std::vector<std::int64_t> shape = format.no_rows.shape();
  shape.front() = rows;
  any_tensor numbers{format.no_rows.type(), std::move(shape), buffer::copy_of(bytes_of(bytes))};
  make_native(numbers.mutable_bytes(), numbers.type(), format.is_swapped);
  return {{format.column, numbers}};
}

}  // namespace troupe::detail::datasets
