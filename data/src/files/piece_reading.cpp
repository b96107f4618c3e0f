#include <fmt/format.h>

#include <cstdlib>

#include "batches/tables.hpp"
#include "data/batches/gather.hpp"
#include "data/batches/unify.hpp"
#include "files/npy.hpp"
#include "troupe/detail/datasets/dtypes.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr std::size_t unpacked_bytes_max = INT32_MAX;
constexpr std::string_view too_large = "it holds more than the 2 GiB that one block may read";
/// A size may come from a damaged header, so no more than this is allocated ahead of the bytes.
constexpr std::size_t trusted_bytes_max = 256 << 20;

/// `realloc` moves a large block without copying it, so refusing one costs no more than the limit.
buffer read_up_to(byte_stream& bytes, std::size_t expected, std::size_t most) {
  std::unique_ptr<char, decltype(&std::free)> held{nullptr, std::free};
  std::size_t size = 0;
  for (std::size_t room = std::min(expected + 1, most);; room = std::min(2 * room, most)) {
    char* const grown = static_cast<char*>(std::realloc(held.get(), room + 1));
    if (!grown) throw std::bad_alloc{};
    std::ignore = held.release();
    held.reset(grown);
    size += bytes.read({grown + size, room - size});
    if (size < room || size == most) return {std::shared_ptr<char>{std::move(held)}, bytes_of({grown, size})};
  }
}

buffer bytes_of_piece(const file_piece& piece) {
  if (piece.bytes) return *piece.bytes;
  const std::string& path = piece.file.path;
  const auto* binary = std::get_if<binary_format>(&piece.format);
  const std::unique_ptr<byte_stream> file =
      binary && !binary->decompress.value_or(!formats::ending_of(path).codec.empty() &&
                                             formats::ending_of(path).codec != "zip")
          ? open_file(path)
      : binary || std::holds_alternative<npy_format>(piece.format) ? open_unpacked(path).bytes
                                                                   : open_text(path).bytes;
  file->skip(piece.offset);
  if (piece.size) return read_exactly(*file, *piece.size);
  buffer bytes = read_up_to(*file, piece.file.size, unpacked_bytes_max);
  if (bytes.size() >= unpacked_bytes_max) file->fail(too_large);
  return bytes;
}

data::batch parse_lines(std::string_view text, const line_format& format) {
  data::text_column::builder lines;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (format.keep_blank || !is_blank(line)) lines.push_back(line);
  }
  return {{"text", std::move(lines).finish()}};
}

data::batch whole_file(const std::string& path, const buffer& bytes) {
  formats::array content = formats::typed("z");
  content.length = 1;
  content.buffers = {{}, formats::buffer_of(std::array{0, static_cast<int>(bytes.size())}), bytes};
  return {{"path", data::text_column::from({formats::without_query(path)})},
          {"bytes", data::any_column{std::move(content)}}};
}

data::batch parse_text(const file_piece& piece, std::string_view text) {
  require_utf8(text);
  if (const auto* csv = std::get_if<formats::csv_format>(&piece.format))
    return batch_from(parse_csv(text, *csv));
  if (const auto* json = std::get_if<formats::json_format>(&piece.format))
    return batch_from(parse_json(text, *json, piece.ends_file));
  return parse_lines(text, std::get<line_format>(piece.format));
}

bool may_have_matches(const file_piece& piece, const data::batch& bounds) {
  return std::ranges::all_of(piece.wanted.filters, [&](const formula& each) {
    return may_match(each.terms, piece.constants, bounds);
  });
}

/// The minimum and maximum of the filtered columns whose stored type is the type being read.
data::batch bounds_of(formats::columnar_file& file, int part, const file_piece& piece) {
  if (piece.wanted.filters.empty()) return {};
  std::vector<std::string> used;
  for (const formula& each : piece.wanted.filters)
    std::ranges::move(columns_used(each.terms), std::back_inserter(used));
  formats::table bounds = file.bounds(part, used);
  std::erase_if(bounds, [&](const formats::array& each) {
    return !same_type(each, inside_of(piece.wanted.no_rows[each.name]));
  });
  return batch_from(std::move(bounds));
}

data::batch read_columnar(const file_piece& piece, const columnar_format& format, bool may_pack) try {
  const auto file = use_arrow().tables.open(piece.file.path, format.kind);
  const data::batch model = batch_from(format.columns);
  const formats::table stored = file->types();
  std::vector<std::string> names = names_in(model);
  // No wanted column is stored, so read another one to count the rows.
  if (!stored.empty() && std::ranges::none_of(stored, [&](const formats::array& each) {
        return find_column(model, each.name) != nullptr;
      }))
    names = {stored.front().name};
  std::vector<data::batch> parts;
  for (int part = static_cast<int>(piece.offset); std::cmp_less(part, piece.offset + *piece.size); ++part) {
    if (may_have_matches(piece, bounds_of(*file, part, piece)))
      parts.push_back(batch_from(file->read(part, names, may_pack)));
  }
  data::batch rows = concatenate(std::move(parts));
  if (piece.rows && rows.rows() != piece.rows) throw input_error{"it has changed since it was first read"};
  return rows;
} catch (const input_error& cause) {
  throw input_error{fmt::format("{}: {}", formats::without_query(piece.file.path), cause.what())};
}

/// The columns that other files store, and that this one has only in the names of its folders.
data::batch unstored_constants(const data::batch& rows, const file_piece& piece) {
  const bool is_json = std::holds_alternative<formats::json_format>(piece.format);
  formats::table types;
  for (const auto& [key, text] : formats::partitions_in(piece.file.path)) {
    const data::any_column* const type = find_column(piece.wanted.no_rows, key);
    const data::any_column* const own = find_column(rows, key);
    const bool is_stored = own && !(is_json && null_count(inside_of(*own)) == own->rows());
    if (type && !is_stored && !find_column(piece.constants, key) &&
        std::ranges::count(types, key, &formats::array::name) == 0)
      types.push_back(named(inside_of(*type), key));
  }
  return constants_of(piece.file.path, types);
}

/// With the columns of its partition, and in the types that all the files share.
data::batch completed(const data::batch& rows, const file_piece& piece) try {
  if (rows.rows() == 0) return piece.wanted.no_rows;
  std::vector<data::named_column> columns = rows.columns();
  for (const data::batch& constants : {piece.constants, unstored_constants(rows, piece)}) {
    if (constants.columns().empty()) continue;
    const data::batch repeated = take(constants, std::vector<row_index>(indexable(rows.rows())));
    std::erase_if(
        columns, [&](const data::named_column& each) { return find_column(repeated, each.name) != nullptr; });
    columns.insert(columns.end(), repeated.columns().begin(), repeated.columns().end());
  }
  std::vector<data::named_column> model = piece.wanted.no_rows.columns();
  for (auto& [name, type] : model) {
    const data::any_column* const own = find_column(rows, name);
    if (own && (inside_of(*own).flags & formats::packed_flag) != 0 && inside_of(type).format == "u")
      type = *own;
  }
  for (data::named_column& each : model) each.values = each.values.slice(0, 0);
  return conformed(data::batch(std::move(columns)), data::batch(std::move(model)));
} catch (const input_error& cause) {
  throw input_error{fmt::format("{}: {}", formats::without_query(piece.file.path), cause.what())};
}

}  // namespace

buffer read_exactly(byte_stream& bytes, std::size_t size) {
  if (size >= unpacked_bytes_max) bytes.fail(too_large);
  buffer found = read_up_to(bytes, trusted_bytes_max, size);
  if (found.size() < size) bytes.fail("the file ends too early: it is truncated, or has changed");
  return found;
}

data::batch read_piece(const file_piece& piece, bool may_pack) {
  if (!may_have_matches(piece, {})) return piece.wanted.no_rows;
  if (const auto* columnar = std::get_if<columnar_format>(&piece.format))
    return completed(read_columnar(piece, *columnar, may_pack), piece);
  const buffer bytes = bytes_of_piece(piece);
  if (std::holds_alternative<binary_format>(piece.format)) return whole_file(piece.file.path, bytes);
  if (const auto* array = std::get_if<npy_format>(&piece.format))
    return parse_npy(bytes.text(), *piece.rows, *array);
  data::batch rows;
  parse_located(piece.file.path, piece.offset, bytes.text(), [&] { rows = parse_text(piece, bytes.text()); });
  return completed(rows, piece);
}

data::batch no_rows_of(const file_format& format) {
  return std::visit(overloaded{[](const line_format& lines) { return parse_lines({}, lines); },
                               [](const formats::csv_format& csv) { return batch_from(parse_csv({}, csv)); },
                               [](const formats::json_format& json) { return batch_from(types_in(json)); },
                               [](const columnar_format& columnar) { return batch_from(columnar.columns); },
                               [](const npy_format& array) { return parse_npy({}, 0, array); },
                               [](const binary_format&) { return whole_file({}, {}).slice(0, 0); }},
                    format);
}

}  // namespace troupe::detail::datasets
