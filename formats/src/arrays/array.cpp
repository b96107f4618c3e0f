#include "troupe/detail/formats/array.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

namespace troupe::detail::formats {
namespace {

using enum layout::kind;

constexpr std::string_view extension_name_key = "ARROW:extension:name";
constexpr std::string_view extension_metadata_key = "ARROW:extension:metadata";

std::int64_t number_after(std::string_view format, char mark) {
  std::int64_t number = 0;
  std::from_chars(format.begin() + format.rfind(mark) + 1, format.end(), number);
  return number;
}

std::int64_t temporal_width(std::string_view format) {
  if (format == "tin") return 16;
  return format == "tdD" || format == "tts" || format == "ttm" || format == "tiM" ? 4 : 8;
}

buffer trimmed_bits(const buffer& bits, std::int64_t offset, std::int64_t length) {
  if (bits.empty()) return {};
  const std::size_t size = (length + 7) / 8;
  if (offset % 8 == 0) return bits.slice(offset / 8, size);
  const auto from = bits.span().subspan(offset / 8);
  std::vector<std::byte> shifted(size);
  for (std::size_t i = 0; i < size; ++i)
    shifted[i] =
        from[i] >> offset % 8 | (i + 1 < from.size() ? from[i + 1] << (8 - offset % 8) : std::byte{});
  return buffer_of(std::move(shifted));
}

template <class Offset>
buffer offsets_from_zero(const array& rows) {
  const std::span all{rows.values<Offset>(), static_cast<std::size_t>(rows.length + 1)};
  if (all[0] == 0) return rows.buffers[1].slice(rows.offset * sizeof(Offset), all.size_bytes());
  std::vector<Offset> moved(all.size());
  std::ranges::transform(all, moved.begin(), [first = all[0]](Offset each) { return each - first; });
  return buffer_of(std::move(moved));
}

}  // namespace

layout layout_of(std::string_view format) {
  switch (format.front()) {
    case 'n': return {null};
    case 'b': return {bits};
    case 'c':
    case 'C': return {fixed, 1};
    case 's':
    case 'S':
    case 'e': return {fixed, 2};
    case 'i':
    case 'I':
    case 'f': return {fixed, 4};
    case 'l':
    case 'L':
    case 'g': return {fixed, 8};
    case 'u':
    case 'z': return {bytes, 4};
    case 'U':
    case 'Z': return {bytes, 8};
    case 'w': return {fixed, number_after(format, ':')};
    case 'd': return {fixed, std::ranges::count(format, ',') == 2 ? number_after(format, ',') / 8 : 16};
    case 't': return {fixed, temporal_width(format)};
    default: break;
  }
  if (format == "+l" || format == "+m") return {list, 4};
  if (format == "+L") return {list, 8};
  if (format.starts_with("+w:")) return {fixed_list, number_after(format, ':')};
  return {format == "+s" ? record : other};
}

row_starts::row_starts(const array& rows) : first_{rows.offset} {
  const auto [what, width] = layout_of(rows.format);
  const bool has_offsets = what == bytes || what == list;
  if (has_offsets && !rows.buffers[1].empty()) offsets_ = rows.buffers[1].data();
  width_ = has_offsets && !offsets_ ? 0 : width;
}

array typed(std::string format, std::vector<array> children) {
  const layout::kind what = layout_of(format).what;
  array made{.format = std::move(format), .children = std::move(children)};
  made.buffers.resize(what == bytes ? 3 : what == bits || what == fixed || what == list ? 2 : 1);
  return made;
}

array named(array column, std::string name) {
  column.name = std::move(name);
  return column;
}

array type_of(const array& column) {
  array type{column.format, column.name, column.metadata, column.flags};
  type.buffers.resize(column.format.starts_with('v') ? 2 : column.buffers.size());
  type.children = types_of(column.children);
  type.dictionary = types_of(column.dictionary);
  return type;
}

table types_of(const table& columns) {
  table types(columns.size());
  std::ranges::transform(columns, types.begin(), type_of);
  return types;
}

array record_of(table fields, std::int64_t rows) {
  array records = typed("+s", std::move(fields));
  records.length = rows;
  return records;
}

std::pair<std::string, std::string> extension_of(const array& column) {
  std::pair<std::string, std::string> found;
  std::string_view rest =
      std::string_view{column.metadata}.substr(std::min<std::size_t>(column.metadata.size(), 4));
  const auto take_text = [&] {
    std::uint32_t size = 0;
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&size), sizeof size));
    const std::string_view text = rest.substr(0, size);
    rest.remove_prefix(text.size());
    return text;
  };
  while (!rest.empty()) {
    const std::string_view key = take_text();
    const std::string_view text = take_text();
    if (key == extension_name_key) found.first = text;
    if (key == extension_metadata_key) found.second = text;
  }
  return found;
}

std::string extension_metadata(std::string_view name, std::string_view metadata) {
  std::string encoded;
  const auto add_count = [&](std::uint32_t count) {
    encoded.append(reinterpret_cast<const char*>(&count), sizeof count);
  };
  add_count(2);
  for (const std::string_view text : {extension_name_key, name, extension_metadata_key, metadata}) {
    add_count(text.size());
    encoded += text;
  }
  return encoded;
}

bool same_type(const array& a, const array& b) {
  const auto same_child = [is_record = a.format == "+s"](const array& x, const array& y) {
    return (!is_record || x.name == y.name) && x.flags == y.flags && same_type(x, y);
  };
  return a.format == b.format && (a.flags | nullable_flag) == (b.flags | nullable_flag) &&
         (a.metadata == b.metadata || extension_of(a) == extension_of(b)) &&
         std::ranges::equal(a.children, b.children, same_child) &&
         std::ranges::equal(a.dictionary, b.dictionary, same_type);
}

array sliced(array column, std::int64_t first, std::int64_t last) {
  column.offset += first;
  column.length = last - first;
  return column;
}

array field_of(const array& records, std::size_t index) {
  return sliced(records.children[index], records.offset, records.offset + records.length);
}

array items_of(const array& lists) {
  const row_starts starts{lists};
  return sliced(lists.children.front(), starts[0], starts[lists.length]);
}

array trimmed(const array& column) {
  if (column.length == 0) return type_of(column);
  const auto [what, width] = layout_of(column.format);
  if (what == other) return column;
  array cut = column;
  cut.offset = 0;
  cut.buffers[0] = trimmed_bits(column.buffers[0], column.offset, column.length);
  if (what == bits) cut.buffers[1] = trimmed_bits(column.buffers[1], column.offset, column.length);
  if (what == fixed) cut.buffers[1] = column.buffers[1].slice(column.offset * width, column.length * width);
  if (what == bytes || what == list)
    cut.buffers[1] =
        width == 4 ? offsets_from_zero<std::int32_t>(column) : offsets_from_zero<std::int64_t>(column);
  if (what == bytes) {
    const row_starts starts{column};
    cut.buffers[2] = column.buffers[2].slice(starts[0], starts[column.length] - starts[0]);
  }
  for (std::size_t i = 0; i < cut.children.size(); ++i)
    cut.children[i] = trimmed(what == record ? field_of(column, i) : items_of(column));
  return cut;
}

std::int64_t null_count(const array& column) {
  if (!column.may_have_nulls()) return 0;
  if (column.format == "n") return column.length;
  std::int64_t present = 0;
  const buffer bits = trimmed_bits(column.buffers[0], column.offset, column.length);
  for (const std::byte eight : bits.span().first(column.length / 8))
    present += std::popcount(std::to_integer<unsigned>(eight));
  for (std::int64_t row = column.length / 8 * 8; row < column.length; ++row) present += !column.is_null(row);
  return column.length - present;
}

}  // namespace troupe::detail::formats
