#pragma once

// How files are read. The program plans pieces, and workers read them.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "troupe/data/batch.hpp"
#include "troupe/data/file_options.hpp"
#include "troupe/generator.hpp"

namespace troupe::detail::datasets {

inline constexpr int nesting_max = 64;

enum class cell_kind : std::uint8_t { boolean, integer, real, text };

struct table_column {
  std::string name{};
  cell_kind kind = cell_kind::text;
  int lists = 0;  ///< How deeply the cells lie within lists.
  char decimal = '.';
  bool is_declared = false;  ///< By the user, who may want `007` to be 7.
};

struct table {
  std::vector<table_column> columns{};
  bool has_others = false;  ///< Whether the files may have columns that are not read.
};

struct line_format {
  bool keep_blank = false;
};

/// Of one file.
struct csv_layout {
  char separator = ',';
  std::vector<std::string> names{};
  std::size_t first_row = 0;  ///< An offset in the text.
};

struct csv_format {
  table read{};
  data::csv_options options{};
  csv_layout layout{};  ///< Set in a piece.
};

struct jsonl_format {
  table read{};
};

struct npy_format {
  std::string column{};
  any_tensor no_rows{};
  bool is_swapped = false;  ///< Set in a piece.
};

struct binary_format {
  bool decompress = false;
};

using file_format = std::variant<line_format, csv_format, jsonl_format, npy_format, binary_format>;

struct file_source {
  std::vector<std::string> files{};
  file_format format{};
  std::int64_t block_bytes = 0;
  std::uint64_t bytes = 0;  ///< Of all the files.
  std::optional<std::int64_t> blocks{};
  std::optional<std::int64_t> rows{};
};

/// Offsets count the bytes as they are once unpacked and, for text, in UTF-8.
struct file_piece {
  file_format format{};
  std::string file{};
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> size{};  ///< Without one, to the end.
  /// The piece itself, if it is of a file in which a worker could not seek.
  std::optional<buffer> bytes{};
  std::optional<std::int64_t> rows{};
};

/// Adds what can be known without reading the files through.
file_source source_of(std::vector<std::string> files, file_format format, std::int64_t block_bytes);

/// The pieces of each block. `source` must outlive it.
generator<std::vector<file_piece>> blocks_of(const file_source& source);

/// Throws `input_error`, naming the file and the line.
data::batch read_piece(const file_piece& piece);

/// The columns that the pieces have.
data::batch no_rows_of(const file_format& format);

}  // namespace troupe::detail::datasets
