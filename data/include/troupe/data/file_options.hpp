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

/// One or several files, folders or patterns such as `logs/*.csv.gz`.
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

struct text_options {
  /// Keeps the lines that are empty or hold only spaces and tabs.
  bool keep_blank_lines = false;
  number<std::int64_t> block_bytes = default_block_bytes;
};

/// By column: `bool`, `int64`, `float64` or `string`, and in JSON also `list<TYPE>`.
using column_types = std::map<std::string, std::string>;

/// What is left unset is worked out from the files.
struct csv_options {
  std::optional<char> separator{};
  /// `.` or `,`.
  std::optional<char> decimal{};
  /// Whether the first row names the columns. If not, they are `column_1`, `column_2` and so on.
  std::optional<bool> header{};
  /// The lines above the table.
  std::optional<number<std::int64_t>> skip_lines{};
  column_types types{};
  /// Reads only these, in this order.
  std::vector<std::string> columns{};
  number<std::int64_t> block_bytes = default_block_bytes;
};

struct jsonl_options {
  column_types types{};
  /// Reads only these keys, in this order.
  std::vector<std::string> columns{};
  number<std::int64_t> block_bytes = default_block_bytes;
};

struct npy_options {
  std::string column = "data";
  number<std::int64_t> block_bytes = default_block_bytes;
};

struct binary_options {
  /// Unpacks the files that are gzip or xz.
  bool decompress = false;
  /// Small files share a block of up to this size. No file is split.
  number<std::int64_t> block_bytes = default_block_bytes;
};

struct csv_output_options {
  /// The default is a tab for a `.tsv` file, and otherwise a comma.
  std::optional<char> separator{};
  /// Puts `'` before text that a spreadsheet would run as a formula.
  bool guard_formulas = true;
};

}  // namespace troupe::data
