#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "troupe/number.hpp"

namespace troupe::data {

/// One or several files, folders, URLs such as `s3://bucket/logs`, or patterns such as `logs/*.csv.gz`.
struct paths {
  paths(std::filesystem::path one) : all{std::move(one)} {}
  paths(const std::string& one) : all{one} {}
  paths(const char* one) : all{one} {}
  paths(std::initializer_list<std::filesystem::path> several) : all{several} {}
  paths(std::vector<std::filesystem::path> several) : all{std::move(several)} {}
  paths(const std::vector<std::string>& several) : all{several.begin(), several.end()} {}

  std::vector<std::filesystem::path> all;
};

/// A larger file is split into blocks of about this size.
inline constexpr std::int64_t default_block_bytes = 16 << 20;

/// Filters a folder's files by extension, unless none matches. The default depends on the format.
using file_extensions = std::optional<std::vector<std::string>>;

struct text_options {
  /// Keeps the lines that are empty or hold only spaces and tabs.
  bool keep_blank_lines = false;
  number<std::int64_t> block_bytes = default_block_bytes;
  file_extensions extensions{};
};

/// Maps a column or partition key to a type such as `int32`, `string`, `date32` or `decimal128(10, 2)`.
using column_types = std::map<std::string, std::string>;

/// What is left unset is worked out from the files.
struct csv_options {
  std::optional<char> separator{};
  std::optional<char> decimal{};
  /// Whether the first row names the columns. If not, they are `column_1`, `column_2` and so on.
  std::optional<bool> header{};
  /// The lines above the table.
  std::optional<number<std::int64_t>> skip_lines{};
  column_types types{};
  /// Reads only these, in this order.
  std::vector<std::string> columns{};
  number<std::int64_t> block_bytes = default_block_bytes;
  /// As for `strptime`, such as `%d/%m/%Y`. A time of day may follow it in a cell.
  std::optional<std::string> date_format{};
  /// Takes off the `'` that `write_csv` puts before a formula.
  bool guard_formulas = true;
  file_extensions extensions{};
  /// The cells that a row lacks at its end are null, and no error.
  bool pad_short_rows = false;
  /// Whether a row of nothing but separators is a row of nulls, or a spreadsheet's blank row.
  std::optional<bool> keep_empty_rows{};
};

struct jsonl_options {
  column_types types{};
  /// Reads only these keys, in this order.
  std::vector<std::string> columns{};
  number<std::int64_t> block_bytes = default_block_bytes;
  file_extensions extensions{};
};

/// For Parquet and Arrow files.
struct columnar_options {
  /// Reads only these, in this order.
  std::vector<std::string> columns{};
  column_types types{};
  file_extensions extensions{};
};

struct npy_options {
  std::string column = "data";
  number<std::int64_t> block_bytes = default_block_bytes;
  file_extensions extensions{};
};

struct binary_options {
  /// Unpacks the files that are compressed. By default, those whose extension says so.
  std::optional<bool> decompress{};
  /// Small files share a block of up to this size. No file is split.
  number<std::int64_t> block_bytes = default_block_bytes;
  file_extensions extensions{};
};

/// What a writer does if its path exists. The default is to append to a folder, and to overwrite a file.
enum class write_mode : std::uint8_t { append, overwrite, ignore, error };

struct output_options {
  std::optional<write_mode> mode{};
  /// Puts the rows in subfolders such as `year=2024`, and leaves those columns out of the files.
  std::vector<std::string> partition_cols{};
  /// Such as `gzip` or `zstd`. Defaults to a single file's extension, `snappy` for Parquet, or `none`.
  std::string compression{};
  // For Parquet and Arrow files.
  std::optional<number<int>> compression_level{};
  number<std::int64_t> row_group_rows = 1 << 20;
};

struct csv_output_options {
  /// The default is a tab for a `.tsv` file, and otherwise a comma.
  std::optional<char> separator{};
  /// Puts `'` before text that a spreadsheet would run as a formula.
  bool guard_formulas = true;
  // As in `output_options`.
  std::optional<write_mode> mode{};
  std::vector<std::string> partition_cols{};
  std::string compression{};
};

}  // namespace troupe::data
