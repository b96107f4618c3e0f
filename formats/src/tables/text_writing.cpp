// Arrow turns values into text. Its CSV writer has no guard against formulas, writes reals that read back as
// integers and takes no lists, and it has no writer of JSON, so the rows are put together here.

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "tables/json_objects.hpp"
#include "troupe/detail/formats/cells.hpp"
#include "troupe/detail/formats/csv_records.hpp"
#include "troupe/detail/formats/text_file.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::formats {
namespace {

using cell_writer = std::function<void(std::string&, std::int64_t)>;

class leaf_text {
public:
  explicit leaf_text(const array& column)
      : is_real_{dtype_in(column) >= dtype::float16},
        text_{layout_of(column.format).what == layout::kind::bytes ? column
                                                                   : use_arrow().tables.as_text(column)} {}

  std::string_view operator[](std::int64_t row) const {
    return text_.buffers[2].text().substr(starts_[row], starts_[row + 1] - starts_[row]);
  }
  bool is_infinite_or_nan(std::int64_t row) const {
    return is_real_ && (*this)[row].find('n') != std::string_view::npos;
  }

  /// A real gets a point, so that it reads back as what it is.
  void append_bare(std::string& out, std::int64_t row) const {
    out += (*this)[row];
    if (is_real_ && (*this)[row].find_first_of(".en") == std::string_view::npos) out += ".0";
  }

private:
  bool is_real_;
  array text_;
  row_starts starts_{text_};
};

array plain(const array& column) {
  if (const auto extension = extension_of(column).first; extension.starts_with("pandas."))
    throw input_error{
        fmt::format("column '{}' holds {}, which only Parquet and Arrow files can", column.name, extension)};
  const bool is_indirect = !column.dictionary.empty() || layout_of(column.format).what == layout::kind::other;
  return is_indirect ? use_arrow().columns.decoded(column) : column;
}

bool is_bare_in_json(const array& column) {
  return dtype_in(column) || column.format.starts_with("d:") || column.format.starts_with("tD") ||
         column.format == "n";
}

cell_writer json_writer(const array& given);

cell_writer object_writer(const array& records) {
  std::vector<std::pair<std::string, cell_writer>> fields;
  for (std::size_t i = 0; i < records.children.size(); ++i) {
    std::string key = i == 0 ? "" : ",";
    append_json_text(key, records.children[i].name);
    fields.emplace_back(key + ':', json_writer(field_of(records, i)));
  }
  return [fields = std::move(fields)](std::string& out, std::int64_t row) {
    out += '{';
    for (const auto& [key, write] : fields) write(out += key, row);
    out += '}';
  };
}

/// A map whose keys are text is an object.
cell_writer list_writer_for(const array& lists) {
  const array items = items_of(lists);
  const bool is_object = lists.format == "+m" && is_text(items.children.front());
  const cell_writer item =
      !is_object ? json_writer(items)
                 : [key = json_writer(field_of(items, 0)), value = json_writer(field_of(items, 1))](
                       std::string& out, std::int64_t at) {
                     key(out, at);
                     value(out += ':', at);
                   };
  return [=, starts = row_starts{lists}](std::string& out, std::int64_t row) {
    out += is_object ? '{' : '[';
    for (std::int64_t at = starts[row]; at < starts[row + 1]; ++at)
      item(at > starts[row] ? out += ',' : out, at - starts[0]);
    out += is_object ? '}' : ']';
  };
}

cell_writer json_value_writer(const array& column) {
  if (column.format == "+s") return object_writer(column);
  if (column.format.starts_with("+u")) throw input_error{"a union can be written only to an Arrow file"};
  if (column.format.starts_with('+')) return list_writer_for(column);
  if (!is_bare_in_json(column))
    return
        [text = leaf_text{column}](std::string& out, std::int64_t row) { append_json_text(out, text[row]); };
  return [text = leaf_text{column}](std::string& out, std::int64_t row) {
    text.is_infinite_or_nan(row) ? void(out += "null") : text.append_bare(out, row);
  };
}

cell_writer json_writer(const array& given) {
  const array column = plain(given);
  return [column, write = json_value_writer(column)](std::string& out, std::int64_t row) {
    column.is_null(row) ? void(out += "null") : write(out, row);
  };
}

void append_quoted(std::string& out, std::string_view text, const csv_style& style) {
  if (!simdjson::validate_utf8(text)) throw input_error{"CSV cannot hold bytes that are not UTF-8"};
  out += style.guard_formulas && needs_formula_guard(text) ? "\"'" : "\"";
  for (std::size_t quote = 0; (quote = text.find('"')) != std::string_view::npos;
       text.remove_prefix(quote + 1))
    out.append(text.substr(0, quote + 1)) += '"';
  out.append(text) += '"';
}

/// All text is in quotes, so that `"7"` reads back as text.
bool is_quoted_in_csv(const array& column) {
  return !is_bare_in_json(column) && !column.format.starts_with('t');
}

cell_writer csv_writer(const array& column, const csv_style& style) {
  if (column.format.starts_with('+')) {
    return [write = json_writer(column), &style](std::string& out, std::int64_t row) {
      std::string text;
      write(text, row);
      append_quoted(out, text, style);
    };
  }
  if (is_quoted_in_csv(column))
    return [text = leaf_text{column}, &style](std::string& out, std::int64_t row) {
      append_quoted(out, text[row], style);
    };
  return [text = leaf_text{column}, &style](std::string& out, std::int64_t row) {
    const std::size_t start = out.size();
    text.append_bare(out, row);
    // A time has a space in it.
    if (style.separator != ',' && out.find(style.separator, start) != std::string::npos)
      out.insert(start, 1, '"') += '"';
  };
}

/// A row of nulls must not look blank, so one null is written as `""`, or as `NA` if all are text.
void end_csv_row(std::string& out, std::size_t start, const table& columns) {
  if (out.size() - start < columns.size()) {
    const auto other = std::ranges::find_if_not(columns, is_quoted_in_csv);
    other == columns.end() ? out.insert(start, "NA") : out.insert(start + (other - columns.begin()), "\"\"");
  }
  out += '\n';
}

template <class Action>
void for_column(const array& column, const Action& action) try {
  action();
} catch (const input_error& cause) {
  throw input_error{
      fmt::format("column '{}' cannot be written: {}. Parquet takes it as it is", column.name, cause.what())};
}

table plain_columns(table columns) {
  for (array& column : columns) column = plain(column);
  return columns;
}

}  // namespace

std::string csv_header(const table& columns, const csv_style& style) {
  const table types = plain_columns(types_of(columns));
  // A name in quotes marks text, unless all have them: see `quoting` in csv_survey.cpp.
  const bool marks_text = !std::ranges::all_of(types, is_quoted_in_csv);
  std::string out;
  for (const array& column : types) {
    const std::string& name = column.name;
    const bool must_quote =
        name.empty() ||
        name.find_first_of(std::string{style.separator} + "\",;|\t\r\n") != std::string::npos ||
        name.starts_with(' ') || name.ends_with(' ');
    if (must_quote || (marks_text && is_quoted_in_csv(column))) {
      append_quoted(out, name, style);
    } else {
      out += (style.guard_formulas && needs_formula_guard(name) ? "'" : "") + name;
    }
    out += &column == &types.back() ? '\n' : style.separator;
  }
  return out;
}

std::string csv_rows(const table& given, const csv_style& style) {
  const table columns = plain_columns(given);
  std::vector<cell_writer> cells;
  for (const array& column : columns) for_column(column, [&] { cells.push_back(csv_writer(column, style)); });
  std::string out;
  for (std::int64_t row = 0; !columns.empty() && row < columns.front().length; ++row) {
    const std::size_t start = out.size();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i > 0) out += style.separator;
      if (!columns[i].is_null(row)) for_column(columns[i], [&] { cells[i](out, row); });
    }
    end_csv_row(out, start, columns);
  }
  return out;
}

std::string rearranged_csv(std::string_view rows, const table& from, const table& to, char separator) {
  const table types = plain_columns(types_of(to));
  std::unordered_map<std::string_view, std::size_t> cells;
  for (const array& column : from) cells.emplace(column.name, cells.size());
  std::string out;
  for (csv_records row{rows, separator}; row.next();) {
    const std::size_t start = out.size();
    for (const array& column : types) {
      if (&column != &types.front()) out += separator;
      const auto found = cells.find(column.name);
      if (found == cells.end() || from[found->second].format == "n") continue;
      const csv_cell& cell = row.cells()[found->second];
      out += cell.is_quoted ? fmt::format("\"{}\"", cell.text) : std::string{cell.text};
    }
    end_csv_row(out, start, types);
  }
  return out;
}

std::string json_rows(const table& columns) {
  std::vector<std::pair<std::string, cell_writer>> cells;
  for (const array& column : columns) {
    std::string key = cells.empty() ? "{" : ",";
    append_json_text(key, column.name);
    for_column(column, [&] { cells.emplace_back(key + ':', json_writer(column)); });
  }
  std::string out;
  for (std::int64_t row = 0; !columns.empty() && row < columns.front().length; ++row) {
    for (std::size_t i = 0; i < cells.size(); ++i)
      for_column(columns[i], [&] { cells[i].second(out += cells[i].first, row); });
    out += "}\n";
  }
  return out;
}

}  // namespace troupe::detail::formats
