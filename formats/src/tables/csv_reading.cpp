#include <unordered_map>

#include "tables/column_builder.hpp"
#include "tables/sampling.hpp"
#include "troupe/detail/formats/cells.hpp"
#include "troupe/detail/formats/csv.hpp"
#include "troupe/detail/formats/csv_records.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::formats {
namespace {

constexpr std::size_t rows_before_reserving = 4096;

/// A value in the spelling that Arrow reads, or nothing if the cell is not of the column's type.
std::optional<std::string> respelt_value(std::string_view cell, const csv_column& column) {
  const std::string& format = column.type.format;
  if (format == "b") {
    if (column.is_declared && (cell == "0" || cell == "1")) return std::string{cell};
    const std::optional<bool> truth = parse_truth(cell);
    return truth ? std::optional<std::string>{*truth ? "true" : "false"} : std::nullopt;
  }
  if (format.starts_with("td")) {
    const std::optional<moment> when = parse_moment(cell, column.date_format);
    return when ? std::optional{when->text()} : std::nullopt;
  }
  if (format.starts_with('t') || format.starts_with('w')) return std::string{cell};
  const std::optional<double> number = parse_real(cell, column.decimal, column.is_declared);
  std::string plain = plainly_written(cell, column.decimal);
  return number && is_in_range(*number, plain, format) ? std::optional{std::move(plain)} : std::nullopt;
}

void append_respelt(std::string& out, const csv_cell& cell, const csv_column& column, bool drops_guards) {
  if (layout_of(column.type.format).what != layout::kind::bytes) {
    if (means_null(cell.text)) return;
    const std::optional<std::string> value = respelt_value(cell.text, column);
    if (!value) throw bad_text{cell.text.data(), misfit(column.type, cell.text)};
    out += *value;
  } else if (const std::optional<csv_cell> text = text_in(cell, column, drops_guards)) {
    out += '"';
    // Inside quotes, they are doubled already.
    for (const char c : text->text) out.append(c == '"' && !cell.is_quoted ? 2 : 1, c);
    out += '"';
  }
}

/// Moves to the next row of the table. Spreadsheets pad a table's end with empty rows, so those are skipped.
bool next_row(csv_records& row, std::optional<bool> keeps_empty) {
  if (!row.next(keeps_empty.value_or(true))) return false;
  if (keeps_empty || row.filled() > 0) return true;
  const char* const empty = row.start();
  if (!row.next()) return false;
  throw bad_text{empty,
                 "the row has nothing but separators; turn the option `keep_empty_rows` on to read it as "
                 "nulls, or off to skip it"};
}

/// The columns that no builder makes are respelt, and Arrow parses that.
table parse_columns(std::string_view text, const csv_format& format, const std::vector<csv_column>& columns) {
  const bool drops_guards = format.dialect.guard_formulas;
  std::vector<std::pair<std::int32_t, column_builder>> builders;
  std::vector<const csv_column*> others;
  table other_types;
  for (const csv_column& column : columns) {
    if (column_builder::can_make(column.type)) {
      builders.emplace_back(column.cell, column_builder{column, drops_guards});
    } else {
      other_types.push_back(others.emplace_back(&column)->type);
    }
  }
  respelt_rows rest;
  std::size_t rows = 0;
  for (csv_records row{text, format.layout.separator}; next_row(row, format.dialect.keep_empty_rows);) {
    if (++rows == rows_before_reserving) {
      const double factor =
          1.1 * static_cast<double>(text.size()) / static_cast<double>(row.start() - text.data());
      for (auto& [cell, builder] : builders) builder.reserve(factor);
    }
    if (format.dialect.pad_short_rows) row.pad_to(format.layout.names.size());
    require_width(row, format.layout.names);
    for (auto& [cell, builder] : builders) builder.add(row.cells()[cell]);
    if (!others.empty()) rest.begin_row(row.start());
    for (const csv_column* const column : others) {
      append_respelt(rest.text, row.cells()[column->cell], *column, drops_guards);
      rest.text += column == others.back() ? '\n' : ',';
    }
  }
  if (!others.empty())
    other_types = rest.parsed_by(
        [&](std::string_view part) { return use_arrow().tables.parse_csv(part, other_types); });
  table all;
  auto builder = builders.begin();
  auto other = other_types.begin();
  for (const csv_column& column : columns)
    all.push_back(column_builder::can_make(column.type) ? std::move(builder++->second).finish() : *other++);
  return all;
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
  const table parsed = parse_columns(text, format, columns);
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = all[i].dictionary.empty() ? parsed[i] : use_arrow().columns.cast(parsed[i], all[i]);
  return all;
}

}  // namespace troupe::detail::formats
