#include "troupe/data/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "troupe/errors.hpp"

namespace troupe::data {
namespace {

std::int64_t length_of(const named_column& column) {
  const auto* numbers = std::get_if<any_tensor>(&column.values);
  if (!numbers) return std::ssize(std::get<text_column>(column.values));
  if (numbers->shape().empty()) {
    throw input_error{fmt::format("column '{}' is a single number, so it has no rows", column.name)};
  }
  return numbers->shape().front();
}

std::string row_type_of(const column_values& values) {
  const auto* numbers = std::get_if<any_tensor>(&values);
  if (!numbers) return "string";
  const auto row_shape = std::span{numbers->shape()}.subspan(1);
  if (row_shape.empty()) return std::string{name_of(numbers->type())};
  return fmt::format("{}[{}]", name_of(numbers->type()), fmt::join(row_shape, ", "));
}

void check_names_differ(const std::vector<named_column>& columns) {
  std::vector<std::string_view> names;
  names.reserve(columns.size());
  for (const named_column& column : columns) names.emplace_back(column.name);
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw input_error{fmt::format("a batch has two columns named '{}'", *twice)};
  }
}

[[noreturn]] void wrong_type(std::string_view name, const column_values& found, std::string_view wanted) {
  throw input_error{fmt::format("column '{}' holds {}, not {}", name, row_type_of(found), wanted)};
}

}  // namespace

batch::batch(std::vector<named_column> columns)
    : columns_{std::move(columns)}, rows_{columns_.empty() ? 0 : length_of(columns_.front())} {
  check_names_differ(columns_);
  for (const named_column& column : columns_) {
    if (length_of(column) == rows_) continue;
    throw input_error{fmt::format("the columns of a batch differ in length: '{}' has {} rows and '{}' has {}",
                                  columns_.front().name, rows_, column.name, length_of(column))};
  }
}

batch batch::slice(std::int64_t first, std::int64_t last) const {
  if (first < 0 || first > last || last > rows_) {
    throw input_error{fmt::format("a batch of {} rows has no rows [{}, {})", rows_, first, last)};
  }
  const auto cut = [&](const auto& values) { return column_values{values.slice(first, last)}; };
  batch part;
  part.rows_ = last - first;
  part.columns_.reserve(columns_.size());
  for (const auto& [name, values] : columns_) part.columns_.push_back({name, std::visit(cut, values)});
  return part;
}

std::string batch::schema() const {
  std::vector<std::string> fields;
  fields.reserve(columns_.size());
  for (const auto& [name, values] : columns_) fields.push_back(name + ": " + row_type_of(values));
  return fmt::format("{{{}}}", fmt::join(fields, ", "));
}

const column_values& batch::find(std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &named_column::name);
  if (found == columns_.end())
    throw input_error{fmt::format("there is no column '{}' in {}", name, schema())};
  return found->values;
}

const any_tensor& batch::numbers(std::string_view name, dtype type) const {
  const column_values& values = find(name);
  const auto* found = std::get_if<any_tensor>(&values);
  if (!found || found->type() != type) wrong_type(name, values, name_of(type));
  return *found;
}

const text_column& batch::text(std::string_view name) const {
  const column_values& values = find(name);
  const auto* found = std::get_if<text_column>(&values);
  if (!found) wrong_type(name, values, "string");
  return *found;
}

std::ostream& operator<<(std::ostream& out, const batch& rows) {
  return out << fmt::format("Batch(num_rows={}, schema={})", rows.rows(), rows.schema());
}

}  // namespace troupe::data
