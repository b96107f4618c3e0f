#define ZLIB_CONST

#include "files/writing.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <simdjson.h>
#include <zlib.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "batches/dtypes.hpp"
#include "files/npy.hpp"
#include "troupe/data/rows.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

/// Appends one row of a column.
using cell_writer = std::function<void(std::string&, std::size_t)>;

template <class T>
void append_number(std::string& out, T number, bool is_json) {
  if constexpr (std::floating_point<T>) {
    if (is_json && !std::isfinite(number)) return static_cast<void>(out += "null");
  }
  std::array<char, 32> room{};
  const std::string_view text{room.data(), fmt::format_to(room.data(), FMT_COMPILE("{}"), number)};
  out += text;
  // So that it reads back as what it is.
  if (std::floating_point<T> && text.find_first_of(".en") == std::string_view::npos) out += ".0";
}

void append_json_text(std::string& out, std::string_view text) {
  if (!simdjson::validate_utf8(text)) throw input_error{"JSON cannot hold text that is not UTF-8"};
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    if (static_cast<unsigned char>(c) < ' ') {
      out += c == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  out += '"';
}

void append_csv_text(std::string& out, std::string_view text, const csv_style& options) {
  const auto is_among = [](char c, std::string_view set) { return set.find(c) != std::string_view::npos; };
  const bool is_guarded = options.guard_formulas && !text.empty() && is_among(text.front(), "=+-@\t\r");
  // Any separator is quoted, so that no reader can take the wrong one.
  const bool is_quoted =
      text.empty() || is_among(text.front(), " ") || is_among(text.back(), " ") ||
      std::ranges::any_of(text, [&](char c) { return c == options.separator || is_among(c, "\",;|\t\r\n"); });
  if (is_quoted) out += '"';
  if (is_guarded) out += '\'';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  if (is_quoted) out += '"';
}

cell_writer number_writer(const data::named_column& column, bool is_json) {
  const dtype type = numbers_in(column.values).type();
  const any_tensor numbers = numbers_as(column, type == dtype::float16 ? dtype::float32 : type, 1);
  return with_elements(numbers, [&](auto all) -> cell_writer {
    return
        [numbers, all, is_json](std::string& out, std::size_t row) { append_number(out, all[row], is_json); };
  });
}

bool has_single_numbers(const data::any_column& column) {
  const auto* numbers = std::get_if<any_tensor>(&column.values());
  return numbers && row_shape(*numbers).empty();
}

cell_writer json_writer(const data::named_column& column);

cell_writer json_value_writer(const data::named_column& column) {
  if (has_single_numbers(column.values)) return number_writer(column, true);
  if (const auto* text = std::get_if<data::text_column>(&column.values.values()))
    return [text = *text](std::string& out, std::size_t row) { append_json_text(out, text[row]); };
  if (std::holds_alternative<data::value_column>(column.values.values()))
    throw input_error{fmt::format("column '{}' holds whole values, which cannot be written", column.name)};

  const data::list_column lists = lists_in(column);
  return [offsets = lists.offsets(), item = json_writer({column.name, lists.items()})](std::string& out,
                                                                                       std::size_t row) {
    out += '[';
    for (std::int64_t i = offsets[row]; i < offsets[row + 1]; ++i)
      item(i > offsets[row] ? out += ',' : out, i);
    out += ']';
  };
}

cell_writer json_writer(const data::named_column& column) {
  return
      [nulls = column.values.nulls(), write = json_value_writer(column)](std::string& out, std::size_t row) {
        if (!nulls[row]) return write(out, row);
        out += "null";
      };
}

cell_writer csv_writer(const data::named_column& column, const csv_style& options) {
  if (has_single_numbers(column.values)) return number_writer(column, false);
  if (const auto* text = std::get_if<data::text_column>(&column.values.values()))
    return
        [text, &options](std::string& out, std::size_t row) { append_csv_text(out, (*text)[row], options); };
  return [write = json_writer(column), &options](std::string& out, std::size_t row) {
    std::string json;
    write(json, row);
    append_csv_text(out, json, options);
  };
}

std::string as_csv(const data::batch& rows, const csv_style& options) {
  std::vector<cell_writer> cells;
  for (const data::named_column& column : rows.columns()) cells.push_back(csv_writer(column, options));
  std::string out;
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    const std::size_t start = out.size();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i > 0) out += options.separator;
      if (!rows.columns()[i].values.nulls()[row]) cells[i](out, row);
    }
    // A row of nulls must not pass for a blank one.
    if (out.size() - start < cells.size()) out.insert(start, "\"\"");
    out += '\n';
  }
  return out;
}

std::string as_jsonl(const data::batch& rows) {
  std::vector<std::pair<std::string, cell_writer>> cells;
  for (const data::named_column& column : rows.columns()) {
    std::string key = cells.empty() ? "{" : ",";
    append_json_text(key, column.name);
    cells.emplace_back(key + ':', json_writer(column));
  }
  std::string out;
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    for (const auto& [key, write] : cells) write(out += key, row);
    out += "}\n";
  }
  return out;
}

const any_tensor& array_in(const data::batch& rows, const std::string& name) {
  if (name.empty() && rows.columns().size() != 1)
    throw input_error{fmt::format("write_npy needs the name of one column of {}", rows.schema())};
  const std::string& chosen = name.empty() ? rows.columns().front().name : name;
  const data::any_column& column = rows[chosen];
  if (!std::holds_alternative<any_tensor>(column.values())) wrong_type({chosen, column}, "numbers");
  if (column.slice(0, column.rows()).nulls().may_have_any())
    throw input_error{fmt::format("column '{}' has nulls, which npy cannot hold", chosen)};
  return numbers_in(column);
}

/// One member of a gzip file, which may have any number of them.
std::string compressed(std::string_view bytes, int level) {
  constexpr int gzip_header = 16;
  constexpr int memory_level = 8;
  if (!std::in_range<std::int32_t>(bytes.size()))
    throw input_error{"a block of over 2 GiB cannot be compressed: repartition the dataset"};
  z_stream state{};
  if (deflateInit2(&state, level, Z_DEFLATED, MAX_WBITS + gzip_header, memory_level, Z_DEFAULT_STRATEGY) !=
      Z_OK)
    throw std::bad_alloc{};
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ended{&state, deflateEnd};
  std::string out(deflateBound(&state, bytes.size()) + 16, '\0');
  state.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  state.avail_in = bytes.size();
  state.next_out = reinterpret_cast<Bytef*>(out.data());
  state.avail_out = out.size();
  if (deflate(&state, Z_FINISH) != Z_STREAM_END) throw error{"zlib could not compress a block"};
  out.resize(state.total_out);
  return out;
}

buffer shared(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {owner, bytes_of(*owner)};
}

}  // namespace

written_rows written(const data::batch& rows, const output_format& format) {
  buffer bytes = format.kind == output_kind::npy
                     ? inside_of(array_in(rows, format.column))
                     : shared(format.kind == output_kind::csv ? as_csv(rows, format.csv) : as_jsonl(rows));
  if (format.is_compressed) bytes = shared(compressed(bytes.text(), Z_DEFAULT_COMPRESSION));
  return {rows.slice(0, 0), rows.rows(), std::move(bytes)};
}

buffer file_head(const data::batch& no_rows, std::int64_t rows, const output_format& format) {
  std::string head;
  if (format.kind == output_kind::npy)
    head = npy_header_for(no_rows.columns().empty() ? any_tensor{} : array_in(no_rows, format.column), rows);
  if (format.kind == output_kind::csv) {
    for (const data::named_column& column : no_rows.columns()) {
      append_csv_text(head, column.name, format.csv);
      head += &column == &no_rows.columns().back() ? '\n' : format.csv.separator;
    }
  }
  return shared(format.is_compressed ? compressed(head, Z_NO_COMPRESSION) : head);
}

}  // namespace troupe::detail::datasets
