#pragma once

#include "files/formats.hpp"
#include "troupe/detail/formats/npy_header.hpp"

namespace troupe::detail::datasets {

void require_alike(const npy_header& header, const any_tensor& no_rows, const std::string& file);

std::int64_t rows_per_block(const any_tensor& no_rows, std::int64_t block_bytes);

data::batch parse_npy(std::string_view bytes, std::int64_t rows, const npy_format& format);

}  // namespace troupe::detail::datasets
