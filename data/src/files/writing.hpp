#pragma once

// Workers turn blocks into the bytes of a file, and the program puts those end to end.

#include <string>
#include <string_view>
#include <vector>

#include "troupe/data/batch.hpp"
#include "troupe/data/file_options.hpp"

namespace troupe::detail::datasets {

enum class output_kind : std::uint8_t { csv, jsonl, npy };

struct csv_style {
  char separator = ',';
  bool guard_formulas = true;
};

struct output_format {
  output_kind kind = output_kind::csv;
  bool is_compressed = false;
  csv_style csv{};
  std::string column{};  ///< For npy.
};

struct written_rows {
  data::batch no_rows{};  ///< The columns.
  std::int64_t rows = 0;
  buffer bytes{};
};

written_rows written(const data::batch& rows, const output_format& format);

/// What comes before the rows. Its length does not depend on their number.
buffer file_head(const data::batch& no_rows, std::int64_t rows, const output_format& format);

}  // namespace troupe::detail::datasets
