#include "files/csv.hpp"

#include <fmt/format.h>

#include "files/cells.hpp"
#include "files/table_builder.hpp"
#include "files/text.hpp"
#include "text/csv_records.hpp"

namespace troupe::detail::datasets {
namespace {

template <class T>
void add_parsed(column_builder& out, const std::optional<T>& parsed, const table_column& column,
                std::string_view cell) {
  if (parsed) return out.add(*parsed);
  if (!means_null(cell)) throw bad_text{cell.data(), misfit(column, cell)};
  out.add_null();
}

void add_cell(column_builder& out, const table_column& column, const csv_cell& cell, std::string& scratch) {
  const std::string_view text = cell.text;
  switch (column.kind) {
    case cell_kind::boolean: return add_parsed(out, parse_truth(text), column, text);
    case cell_kind::integer:
      return add_parsed(out, parse_integer(text, column.decimal, column.is_declared), column, text);
    case cell_kind::real:
      return add_parsed(out, parse_real(text, column.decimal, column.is_declared), column, text);
    case cell_kind::text: return cell.is_missing() ? out.add_null() : out.add(cell.unescaped(scratch));
  }
}

}  // namespace

void require_width(const csv_records& row, const csv_layout& layout) {
  const std::size_t width = layout.names.size();
  if (row.cells().size() == width || (row.cells().size() > width && row.filled() <= width)) return;
  throw bad_text{
      row.start(),
      fmt::format("the row has {} cell{}, but the table has {} columns, from {} to {}; if those are "
                  "not its header, give the option `skip_lines` or `separator`",
                  row.cells().size(), row.cells().size() == 1 ? "" : "s", width, shown(layout.names.front()),
                  shown(layout.names.back()))};
}

data::batch parse_csv(std::string_view text, const csv_format& format) {
  table_builder out{format.read};
  if (format.layout.names.empty()) return std::move(out).finish();
  std::vector<std::size_t> cell_of_column(out.columns.size());
  for (std::size_t cell = 0; cell < format.layout.names.size(); ++cell) {
    const auto column = out.positions.find(format.layout.names[cell]);
    if (column != out.positions.end()) cell_of_column[column->second] = cell;
  }
  std::string scratch;
  for (csv_records row{text, format.layout.separator}; row.next();) {
    require_width(row, format.layout);
    for (std::size_t i = 0; i < cell_of_column.size(); ++i)
      add_cell(out.columns[i], format.read.columns[i], row.cells()[cell_of_column[i]], scratch);
  }
  return std::move(out).finish();
}

}  // namespace troupe::detail::datasets
