// Cuts files into pieces. Saved positions count blocks, so a file must always be cut at the same places.

#include "batches/interval.hpp"
#include "files/npy.hpp"
#include "troupe/detail/datasets/dtypes.hpp"
#include "troupe/detail/formats/csv_records.hpp"
#include "troupe/detail/formats/text_file.hpp"

namespace troupe::detail::datasets {
namespace {

using formats::file_entry;

constexpr std::size_t files_per_block_max = 256;

bool is_one_block(const file_entry& file, std::uint64_t block_bytes) {
  constexpr std::uint64_t usual_packing = 4;
  return file.size <= block_bytes / usual_packing ||
         (file.size <= block_bytes && open_text(file.path).is_plain);
}

generator<file_piece> cut_text(file_piece next, std::size_t block_bytes) {
  auto* const csv = std::get_if<formats::csv_format>(&next.format);
  auto* const json = std::get_if<formats::json_format>(&next.format);
  if (csv) {
    csv->layout = layout_of_file(next.file.path, *csv);
    next.offset = csv->layout.first_row;
  }
  if (json) json->layout = formats::layout_of_json(*open_text(next.file.path).bytes);
  if (is_one_block(next.file, block_bytes)) {
    co_yield next;
    co_return;
  }
  const opened_file text = open_text(next.file.path);
  const bool has_long_objects = json && json->layout != formats::json_layout::lines;
  for (text.bytes->skip(next.offset); !text.bytes->peek().empty(); next.offset += *next.size) {
    // Only quotes and braces make the end of a row depend on all that comes before.
    const bool may_skip =
        text.is_plain && !csv && !has_long_objects && next.offset + block_bytes + 3 < next.file.size;
    if (may_skip) text.bytes->skip(block_bytes);
    const std::size_t seen = [&] {
      if (has_long_objects) return formats::size_of_objects(*text.bytes, block_bytes);
      if (!csv) return size_of_rows(*text.bytes, may_skip ? 0 : block_bytes, std::nullopt);
      // Without that option, the parser has to see whether data follows an empty row.
      return csv->dialect.keep_empty_rows.has_value()
                 ? size_of_rows(*text.bytes, block_bytes, csv->layout.separator)
                 : size_of_filled_rows(*text.bytes, block_bytes, csv->layout.separator);
    }();
    next.size = (may_skip ? block_bytes : 0) + seen;
    if (!text.is_plain) next.bytes = buffer::copy_of(bytes_of(text.bytes->peek().substr(0, seen)));
    text.bytes->consume(seen);
    next.ends_file = text.bytes->peek().empty();
    co_yield next;
  }
}

generator<file_piece> cut_array(file_piece next, std::int64_t block_bytes) {
  const opened_file array = open_unpacked(next.file.path);
  const npy_header header = read_npy_header(*array.bytes);
  auto& format = std::get<npy_format>(next.format);
  require_alike(header, format.no_rows, array.bytes->name());
  format.is_swapped = header.is_swapped;
  next.offset = header.size;
  const std::int64_t step = rows_per_block(format.no_rows, block_bytes);
  for (std::int64_t left = header.rows; left > 0; left -= *next.rows, next.offset += *next.size) {
    next.rows = std::min(left, step);
    next.size = *next.rows * static_cast<std::int64_t>(bytes_per_row(format.no_rows));
    if (!array.is_plain) next.bytes = read_exactly(*array.bytes, *next.size);
    co_yield next;
  }
}

/// A row group is a block. Record batches are often small, so several share one.
std::int64_t blocks_for(const file_source& source, std::size_t file) {
  const std::int64_t parts = std::ssize(source.parts[file]);
  if (std::get<columnar_format>(source.format).kind == formats::columnar::parquet) return parts;
  return std::min(parts, divide_up(static_cast<std::int64_t>(source.files[file].size), source.block_bytes));
}

generator<file_piece> cut_columnar(file_piece next, const file_source& source, std::size_t file) {
  const std::vector<std::int64_t>& parts = source.parts[file];
  for (std::int64_t block = 0, blocks = blocks_for(source, file); block < blocks; ++block) {
    const interval own = even_share(std::ssize(parts), blocks, block);
    next.offset = own.first;
    next.size = own.size();
    if (source.rows && source.wanted.filters.empty()) next.rows = parts[own.first];
    co_yield next;
  }
}

std::vector<file_piece> whole_files_from(const file_source& source, std::size_t first) {
  std::vector<file_piece> group;
  std::uint64_t bytes = 0;
  for (const file_entry& file : std::span{source.files}.subspan(first)) {
    bytes += file.size;
    if (!group.empty() &&
        (std::cmp_greater(bytes, source.block_bytes) || group.size() == files_per_block_max))
      break;
    group.push_back({.format = source.format, .file = file, .rows = 1});
  }
  return group;
}

generator<std::vector<file_piece>> group_whole_files(const file_source& source) {
  for (std::size_t first = 0; first < source.files.size();) {
    std::vector<file_piece> group = whole_files_from(source, first);
    first += group.size();
    co_yield std::move(group);
  }
}

generator<file_piece> pieces_of_file(const file_source& source, std::size_t file) {
  const file_piece whole{source.format, source.files[file], source.wanted,
                         constants_of(source.files[file].path, source.partitions)};
  if (std::holds_alternative<columnar_format>(source.format)) return cut_columnar(whole, source, file);
  return std::holds_alternative<npy_format>(source.format) ? cut_array(whole, source.block_bytes)
                                                           : cut_text(whole, source.block_bytes);
}

}  // namespace

std::optional<std::int64_t> blocks_in(const file_source& source) {
  if (std::holds_alternative<binary_format>(source.format))
    return std::ranges::distance(group_whole_files(source));
  std::int64_t blocks = 0;
  for (std::size_t file = 0; file < source.files.size(); ++file) {
    if (source.parts.empty() && !is_one_block(source.files[file], source.block_bytes)) return std::nullopt;
    blocks += source.parts.empty() ? 1 : blocks_for(source, file);
  }
  return blocks;
}

generator<std::vector<file_piece>> blocks_of(const file_source& source) {
  if (std::holds_alternative<binary_format>(source.format)) {
    for (std::vector<file_piece>& group : group_whole_files(source)) co_yield std::move(group);
    co_return;
  }
  for (std::size_t file = 0; file < source.files.size(); ++file) {
    for (file_piece& piece : pieces_of_file(source, file)) co_yield std::vector<file_piece>(1, piece);
  }
}

}  // namespace troupe::detail::datasets
