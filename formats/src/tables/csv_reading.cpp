

#include <unordered_map>

#include "tables/sampling.hpp"
#include "troupe/detail/formats/cells.hpp"
#include "troupe/detail/formats/csv.hpp"
#include "troupe/detail/formats/csv_records.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::formats {
namespace {

/// A value in the spelling that Arrow reads, or nothing if the cell is not of the column's type.
std::optional<std::string> respelt_value(std::string_view cell, const csv_column& column) {
  const std::string& format = column.type.format;
  if (format == "b") {
    const std::optional<bool> truth = parse_truth(cell);
    return truth ? std::optional<std::string>{*truth ? "true" : "false"} : std::nullopt;
  }
  if (format.starts_with("td") || format.starts_with("ts")) {
    const std::optional<moment> when = parse_moment(cell, column.date_format);
    if (!when || (!column.is_declared && when->zone.has_value() != (format.size() > 4))) return std::nullopt;
    return when->text();
  }
  if (format.starts_with('t') || format.starts_with('w')) return std::string{cell};
  const bool fits = format == "l" ? parse_integer(cell, column.decimal, column.is_declared).has_value()
                                  : parse_real(cell, column.decimal, column.is_declared).has_value();
  return fits ? std::optional{plainly_written(cell, column.decimal)} : std::nullopt;
}

void append_respelt(std::string& out, const csv_cell& cell, const csv_column& column, bool drops_guards) {
  std::string_view text = cell.text;
  if (layout_of(column.type.format).what != layout::kind::bytes) {
    if (means_null(text)) return;
    const std::optional<std::string> value = respelt_value(text, column);
    if (!value) throw bad_text{text.data(), misfit(column.type, text, column.is_declared)};
    out += *value;
  } else if (cell.is_quoted || !(column.is_quoted ? means_null(text) : text.empty())) {
    if (drops_guards && text.starts_with('\'') && needs_formula_guard(text)) text.remove_prefix(1);
    out += '"';
    // Inside quotes, they are doubled already.
    for (const char c : text) out.append(c == '"' && !cell.is_quoted ? 2 : 1, c);
    out += '"';
  }
}

table parse_respelt(std::string_view text, const csv_format& format, std::vector<csv_column> columns) {
  respelt_rows rows;
  rows.text.reserve(text.size());
  for (csv_records row{text, format.layout.separator}; row.next();) {
    if (format.dialect.pad_short_rows) row.pad_to(format.layout.names.size());
    require_width(row, format.layout.names);
    rows.begin_row(row.start());
    for (const csv_column& column : columns) {
      append_respelt(rows.text, row.cells()[column.cell], column, format.dialect.guard_formulas);
      rows.text += &column == &columns.back() ? '\n' : ',';
    }
  }
  for (std::int32_t cell = 0; csv_column & column : columns) column = {column.type, cell++};
  return rows.parsed_by([&](std::string_view part) {
    return use_arrow().tables.parse_csv(part, ',', static_cast<int>(columns.size()), columns, true);
  });
}

table parse_any(std::string_view text, const csv_format& format, const std::vector<csv_column>& columns) {
  const csv_layout& layout = format.layout;
  if (std::ranges::all_of(columns, &std::string::empty, &csv_column::date_format) &&
      has_regular_quotes(text, layout.separator)) {
    try {
      return use_arrow().tables.parse_csv(text, layout.separator, static_cast<int>(layout.names.size()),
                                          columns, false);
    } catch (const input_error&) {
      // Respelling mends the text, or names the line that is wrong.
    }
  }
  return parse_respelt(text, format, columns);
}

}  // namespace

table parse_csv(std::string_view text, const csv_format& format) {
  table all;
  for (const csv_column& column : format.columns) all.push_back(column.type);
  if (format.layout.names.empty() || all.empty()) return all;
  std::unordered_map<std::string_view, std::int32_t> cells;
  for (const std::string& name : format.layout.names) cells.emplace(name, cells.size());
  std::vector<csv_column> columns = format.columns;
  for (csv_column& column : columns) {
    column.cell = cells.at(column.type.name);
    if (!column.type.dictionary.empty())
      column.type = named(column.type.dictionary.front(), column.type.name);
  }
  const table parsed = parse_any(text, format, columns);
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = all[i].dictionary.empty() ? parsed[i] : use_arrow().columns.cast(parsed[i], all[i]);
  return all;
}

}  // namespace troupe::detail::formats
