#include "batches/tables.hpp"

#include <fmt/format.h>

#include "troupe/data/interchange.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {

formats::array array_in(const data::named_column& column, std::string_view purpose) {
  if (column.values.whole_values())
    throw input_error{fmt::format(
        "column '{}' holds whole values, of no type that Arrow has, so it cannot {}", column.name, purpose)};
  return named(inside_of(column.values), column.name);
}

formats::table table_in(const data::batch& rows, std::string_view purpose) {
  formats::table columns;
  for (const data::named_column& column : rows.columns()) columns.push_back(array_in(column, purpose));
  return columns;
}

data::batch batch_from(formats::table columns) {
  std::vector<data::named_column> all;
  all.reserve(columns.size());
  for (formats::array& column : columns) {
    std::string name = std::exchange(column.name, {});
    all.push_back({std::move(name), data::any_column{std::move(column)}});
  }
  return data::batch(std::move(all));
}

std::vector<std::string> names_in(const data::batch& rows) {
  std::vector<std::string> names(rows.columns().size());
  std::ranges::transform(rows.columns(), names.begin(), &data::named_column::name);
  return names;
}

const data::any_column* find_column(const data::batch& rows, std::string_view name) {
  const auto found = std::ranges::find(rows.columns(), name, &data::named_column::name);
  return found == rows.columns().end() ? nullptr : &found->values;
}

data::batch unpacked(const data::batch& rows) {
  const auto is_packed = [](const data::named_column& each) {
    return (inside_of(each.values).flags & formats::packed_flag) != 0;
  };
  if (std::ranges::none_of(rows.columns(), is_packed)) return rows;
  std::vector<data::named_column> columns = rows.columns();
  for (data::named_column& each : columns) {
    if (is_packed(each)) each.values = data::any_column{each.values.plain()};
  }
  return data::batch(std::move(columns));
}

}  // namespace troupe::detail::datasets

namespace troupe::data {

namespace formats = detail::formats;

void export_to_arrow(const batch& rows, ArrowSchema* schema, ArrowArray* array) {
  const formats::array whole =
      formats::record_of(detail::datasets::table_in(rows, "be given to Arrow"), rows.rows());
  export_type(whole, schema);
  export_values(whole, array);
}

batch import_from_arrow(ArrowSchema* schema, ArrowArray* array) {
  const formats::array whole = formats::imported(schema, array);
  if (whole.format != "+s" || null_count(whole) > 0)
    throw input_error{"a batch is made from a struct array that has no null rows"};
  formats::table columns;
  for (std::size_t i = 0; i < whole.children.size(); ++i)
    columns.emplace_back(field_of(whole, i)).flags |= formats::nullable_flag;
  return detail::datasets::batch_from(std::move(columns));
}

}  // namespace troupe::data
