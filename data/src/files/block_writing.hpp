#pragma once

#include "troupe/data/batch.hpp"
#include "troupe/detail/formats/csv.hpp"

namespace troupe::detail::datasets {

enum class output_kind : std::uint8_t { csv, json, npy, parquet, arrow };

struct output_format {
  bool is_columnar() const { return kind == output_kind::parquet || kind == output_kind::arrow; }

  output_kind kind = output_kind::csv;
  std::string codec{};  ///< Compresses a whole file that is not columnar.
  formats::csv_style csv{};
  formats::columnar_style columnar{};
  std::string column{};
};

/// Gives one whole value, a `written_rows`.
struct write_rows {
  bool takes_packed() const {
    return format.kind == output_kind::parquet && !staging.empty() && partition_cols.empty();
  }

  output_format format{};
  /// The hidden folder that gets the block's files. Without one, the program puts all blocks in one file.
  std::string staging{};
  std::vector<std::string> partition_cols{};
};

struct staged_file {
  std::string partition{};  ///< Such as `year=2024/`.
  std::string location{};
  std::optional<buffer> bytes{};  ///< Set if the worker cannot see the folder: the program writes it.
};

struct written_rows {
  data::batch no_rows{};
  std::int64_t rows = 0;
  std::vector<staged_file> files{};
  // For single-file output: the serialised rows, or the batch itself if the format is columnar.
  buffer bytes{};
  data::batch content{};
};

written_rows written(const data::batch& rows, const write_rows& step);

/// Compresses with the format's codec, if any. The results can be concatenated.
buffer packed(buffer bytes, const output_format& format);
/// What comes before the rows in a file that is not columnar.
buffer file_head(const data::batch& no_rows, std::int64_t rows, const output_format& format);

}  // namespace troupe::detail::datasets
