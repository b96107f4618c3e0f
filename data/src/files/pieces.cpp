// Cuts files into pieces, and reads one.

#include <fmt/format.h>

#include <algorithm>

#include "batches/dtypes.hpp"
#include "blocks/interval.hpp"
#include "files/csv.hpp"
#include "files/jsonl.hpp"
#include "files/npy.hpp"
#include "files/table_builder.hpp"
#include "files/text.hpp"
#include "text/csv_records.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr std::size_t unpacked_bytes_max = std::size_t{2} << 30;
constexpr std::size_t files_per_block_max = 256;

bool is_one_block(const std::string& file, std::uint64_t block_bytes) {
  constexpr std::uint64_t usual_packing = 4;
  const std::uint64_t size = size_of_file(file);
  return size <= block_bytes / usual_packing || (size <= block_bytes && open_text(file).is_plain);
}

generator<file_piece> cut_text(file_piece next, std::size_t block_bytes) {
  auto* const csv = std::get_if<csv_format>(&next.format);
  if (csv) {
    csv->layout = layout_of_file(next.file, *csv);
    next.offset = csv->layout.first_row;
  }
  if (is_one_block(next.file, block_bytes)) {
    co_yield next;
    co_return;
  }
  const opened_file text = open_text(next.file);
  const std::uint64_t file_bytes = size_of_file(next.file);
  for (text.bytes->skip(next.offset); !text.bytes->peek().empty(); next.offset += *next.size) {
    // Only quotes make the end of a row depend on all that comes before.
    const bool may_skip = text.is_plain && !csv && next.offset + block_bytes + 3 < file_bytes;
    if (may_skip) text.bytes->skip(block_bytes);
    const std::size_t seen = size_of_rows(*text.bytes, may_skip ? 0 : block_bytes,
                                          csv ? std::optional{csv->layout.separator} : std::nullopt);
    next.size = (may_skip ? block_bytes : 0) + seen;
    if (!text.is_plain) next.bytes = buffer::copy_of(bytes_of(text.bytes->peek().substr(0, seen)));
    text.bytes->consume(seen);
    co_yield next;
  }
}

std::string_view exactly(byte_stream& bytes, std::size_t size) {
  const std::string_view found = bytes.peek(size).substr(0, size);
  if (found.size() < size) bytes.fail("the file ends too early: it is truncated, or has changed");
  return found;
}

std::string_view all_of(byte_stream& bytes, std::size_t expected) {
  for (std::size_t wanted = std::min(expected, unpacked_bytes_max) + 1;; wanted *= 2) {
    wanted = std::min(wanted, unpacked_bytes_max + 1);
    if (const std::string_view found = bytes.peek(wanted); found.size() < wanted) return found;
    if (wanted > unpacked_bytes_max) bytes.fail("it holds more than the 2 GiB that one block may read");
  }
}

std::int64_t rows_per_block(const any_tensor& no_rows, std::int64_t block_bytes) {
  const auto row_bytes = static_cast<std::int64_t>(elements_per_row(no_rows) * size_of(no_rows.type()));
  return std::max<std::int64_t>(1, block_bytes / std::max<std::int64_t>(1, row_bytes));
}

generator<file_piece> cut_array(file_piece next, std::int64_t block_bytes) {
  const opened_file array = open_unpacked(next.file);
  const npy_header header = read_npy_header(*array.bytes);
  auto& format = std::get<npy_format>(next.format);
  require_alike(header, format.no_rows, next.file);
  format.is_swapped = header.is_swapped;
  next.offset = header.size;
  const std::int64_t step = rows_per_block(format.no_rows, block_bytes);
  for (std::int64_t left = header.rows; left > 0; left -= *next.rows, next.offset += *next.size) {
    next.rows = std::min(left, step);
    next.size = *next.rows * elements_per_row(format.no_rows) * size_of(format.no_rows.type());
    if (!array.is_plain) {
      next.bytes = buffer::copy_of(bytes_of(exactly(*array.bytes, *next.size)));
      array.bytes->consume(*next.size);
    }
    co_yield next;
  }
}

generator<std::vector<file_piece>> group_whole_files(const file_source& source) {
  std::vector<file_piece> group;
  std::uint64_t bytes = 0;
  for (const std::string& file : source.files) {
    const std::uint64_t size = size_of_file(file);
    if (!group.empty() &&
        (std::cmp_greater(bytes + size, source.block_bytes) || group.size() == files_per_block_max)) {
      co_yield std::exchange(group, {});
      bytes = 0;
    }
    group.push_back({.format = source.format, .file = file, .rows = 1});
    bytes += size;
  }
  co_yield std::move(group);
}

data::batch parse_lines(std::string_view text, const line_format& format) {
  data::text_column::builder lines;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (format.keep_blank || !is_blank(line)) lines.push_back(line);
  }
  return {{"text", std::move(lines).finish()}};
}

data::batch whole_files(const std::vector<std::string>& names, std::string_view bytes) {
  std::vector<std::int64_t> offsets(names.size() + 1, std::ssize(bytes));
  offsets.front() = 0;
  const any_tensor items{dtype::uint8, {bytes.size()}, buffer::copy_of(bytes_of(bytes))};
  return {{"path", data::text_column::from(names)},
          {"bytes", data::list_column{tensor<std::int64_t>::from(offsets), items}}};
}

std::unique_ptr<byte_stream> open_for(const file_piece& piece) {
  const auto* binary = std::get_if<binary_format>(&piece.format);
  if (binary && !binary->decompress) return open_file(piece.file);
  const bool is_text = !binary && !std::holds_alternative<npy_format>(piece.format);
  return (is_text ? open_text(piece.file) : open_unpacked(piece.file)).bytes;
}

}  // namespace

file_source source_of(std::vector<std::string> files, file_format format, std::int64_t block_bytes) {
  file_source source{std::move(files), std::move(format), block_bytes};
  for (const std::string& file : source.files) source.bytes += size_of_file(file);
  if (auto* const array = std::get_if<npy_format>(&source.format)) {
    source.blocks = source.rows = 0;
    for (const std::string& file : source.files) {
      const npy_header header = read_npy_header(*open_unpacked(file).bytes);
      if (&file == &source.files.front()) array->no_rows = header.no_rows;
      require_alike(header, array->no_rows, file);
      *source.rows += header.rows;
      *source.blocks += divide_up(header.rows, rows_per_block(header.no_rows, block_bytes));
    }
  } else if (std::holds_alternative<binary_format>(source.format)) {
    source.rows = std::ssize(source.files);
    source.blocks = std::ranges::distance(group_whole_files(source));
  } else if (std::ranges::all_of(source.files,
                                 [&](const std::string& file) { return is_one_block(file, block_bytes); })) {
    source.blocks = std::ssize(source.files);
  }
  return source;
}

generator<std::vector<file_piece>> blocks_of(const file_source& source) {
  if (std::holds_alternative<binary_format>(source.format)) {
    for (std::vector<file_piece>& group : group_whole_files(source)) co_yield std::move(group);
    co_return;
  }
  for (const std::string& file : source.files) {
    const file_piece whole{source.format, file};
    const generator<file_piece> pieces = std::holds_alternative<npy_format>(source.format)
                                             ? cut_array(whole, source.block_bytes)
                                             : cut_text(whole, source.block_bytes);
    for (file_piece& piece : pieces) co_yield std::vector<file_piece>(1, piece);
  }
}

data::batch read_piece(const file_piece& piece) {
  std::unique_ptr<byte_stream> file;
  std::string_view bytes;
  if (piece.bytes) {
    bytes = piece.bytes->text();
  } else {
    file = open_for(piece);
    file->skip(piece.offset);
    bytes = piece.size ? exactly(*file, *piece.size) : all_of(*file, size_of_file(piece.file));
  }

  if (std::holds_alternative<binary_format>(piece.format)) return whole_files({piece.file}, bytes);
  if (const auto* array = std::get_if<npy_format>(&piece.format))
    return parse_npy(bytes, *piece.rows, *array);
  data::batch rows;
  parse_located(piece.file, piece.offset, bytes, [&] {
    require_utf8(bytes);
    if (const auto* lines = std::get_if<line_format>(&piece.format)) rows = parse_lines(bytes, *lines);
    if (const auto* csv = std::get_if<csv_format>(&piece.format)) rows = parse_csv(bytes, *csv);
    if (const auto* jsonl = std::get_if<jsonl_format>(&piece.format)) rows = parse_jsonl(bytes, jsonl->read);
  });
  return rows;
}

data::batch no_rows_of(const file_format& format) {
  return std::visit(overloaded{[](const line_format& lines) { return parse_lines({}, lines); },
                               [](const npy_format& array) { return parse_npy({}, 0, array); },
                               [](const binary_format&) { return whole_files({}, {}); },
                               [](const auto& typed) { return table_builder{typed.read}.finish(); }},
                    format);
}

}  // namespace troupe::detail::datasets
