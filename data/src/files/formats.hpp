#pragma once

// How files are read. The program plans pieces, and workers read them.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "batches/evaluation.hpp"
#include "troupe/data/batch.hpp"
#include "troupe/data/file_options.hpp"
#include "troupe/detail/formats/json.hpp"
#include "troupe/generator.hpp"

namespace troupe::detail::datasets {

struct line_format {
  bool keep_blank = false;
};

struct columnar_format {
  formats::columnar kind{};
  formats::table columns{};
};

struct npy_format {
  std::string column{};
  any_tensor no_rows{};
  bool is_swapped = false;  ///< Set in a piece.
};

struct binary_format {
  std::optional<bool> decompress{};
};

using file_format = std::variant<line_format, formats::csv_format, formats::json_format, columnar_format,
                                 npy_format, binary_format>;

struct selection {
  /// The wanted columns in order, including partition columns. Empty files may have none.
  data::batch no_rows{};
  /// Rows that fail one of these may be left out.
  std::vector<formula> filters{};
};

struct file_source {
  std::vector<formats::file_entry> files{};
  file_format format{};
  std::int64_t block_bytes = 0;
  selection wanted{};
  formats::table partitions{};  ///< The columns that folders' names give.
  std::uint64_t bytes = 0;
  std::optional<std::int64_t> blocks{};
  std::optional<std::int64_t> rows{};
  std::vector<std::vector<std::int64_t>> parts{};  ///< Of each columnar file.
};

/// Offsets count decompressed bytes (UTF-8 for text), or parts in a columnar file.
struct file_piece {
  file_format format{};
  formats::file_entry file{};
  selection wanted{};
  data::batch constants{};  ///< One row, with the columns of its partition.
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> size{};  ///< Without one, to the end.
  /// The piece's content, if a worker could not seek in the file.
  std::optional<buffer> bytes{};
  std::optional<std::int64_t> rows{};
  bool ends_file = true;
};

/// Adds what can be known without reading the files through. Throws `input_error` for a name in `types` or
/// `columns` that the files lack.
file_source source_of(std::vector<formats::file_entry> files, file_format format, std::int64_t block_bytes,
                      const data::column_types& types = {}, const std::vector<std::string>& columns = {});
/// Whether it can leave columns and rows out.
bool is_table(const file_source& source);
file_source narrowed(file_source source, const std::vector<std::string>& columns);
/// One row, with the columns that the file's folders give.
data::batch constants_of(const std::string& file, const formats::table& partitions);

/// Yields the pieces of each block. `source` must outlive the generator.
generator<std::vector<file_piece>> blocks_of(const file_source& source);
/// The number of blocks, if that is known without reading the files.
std::optional<std::int64_t> blocks_in(const file_source& source);

/// Throws `input_error`, naming the file and the line. If it `may_pack`, text may have the `packed_flag`.
data::batch read_piece(const file_piece& piece, bool may_pack = false);
data::batch no_rows_of(const file_format& format);
/// Throws `input_error` if the stream ends first. Memory is taken as the bytes arrive.
buffer read_exactly(byte_stream& bytes, std::size_t size);

}  // namespace troupe::detail::datasets
