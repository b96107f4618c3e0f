#include "troupe/data/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "troupe/data/rows.hpp"
#include "troupe/errors.hpp"

namespace troupe::data {
namespace {

void check_names_differ(const std::vector<named_column>& columns) {
  std::vector<std::string_view> names;
  names.reserve(columns.size());
  for (const named_column& column : columns) names.emplace_back(column.name);
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw input_error{fmt::format("a batch has two columns named '{}'", *twice)};
  }
}

}  // namespace

batch::batch(std::vector<named_column> columns)
    : columns_{std::move(columns)}, rows_{columns_.empty() ? 0 : columns_.front().values.rows()} {
  check_names_differ(columns_);
  for (const auto& [name, values] : columns_) {
    if (values.rows() < 0)
      throw input_error{fmt::format("column '{}' is a single number, so it has no rows", name)};
    if (values.rows() == rows_) continue;
    throw input_error{fmt::format("the columns of a batch differ in length: '{}' has {} rows and '{}' has {}",
                                  columns_.front().name, rows_, name, values.rows())};
  }
}

/// Python knows it by this name, and raises a `KeyError` for it.
struct missing_column_error final : input_error {
  using input_error::input_error;
};

const any_column& batch::operator[](std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &named_column::name);
  if (found == columns_.end())
    throw missing_column_error{fmt::format("there is no column '{}' in {}", name, schema())};
  return found->values;
}

any_tensor batch::numbers(std::string_view name, dtype type) const {
  const any_column& column = (*this)[name];
  std::optional<any_tensor> found = column.numbers();
  if (!found || found->type() != type)
    detail::datasets::wrong_type({std::string{name}, column}, name_of(type));
  return std::move(*found);
}

text_column batch::text(std::string_view name) const {
  return detail::datasets::text_in({std::string{name}, (*this)[name]});
}

list_column batch::lists(std::string_view name) const {
  return detail::datasets::lists_in({std::string{name}, (*this)[name]});
}

value_column batch::values(std::string_view name) const {
  const any_column& column = (*this)[name];
  if (!column.whole_values()) detail::datasets::wrong_type({std::string{name}, column}, "whole values");
  return *column.whole_values();
}

batch batch::slice(std::int64_t first, std::int64_t last) const {
  if (first < 0 || first > last || last > rows_) {
    throw input_error{fmt::format("a batch of {} rows has no rows [{}, {})", rows_, first, last)};
  }
  batch part;
  part.rows_ = last - first;
  part.columns_.reserve(columns_.size());
  for (const auto& [name, values] : columns_) part.columns_.push_back({name, values.slice(first, last)});
  return part;
}

batch batch::select(const std::vector<std::string>& names) const {
  std::vector<named_column> chosen;
  chosen.reserve(names.size());
  for (const std::string& name : names) chosen.push_back({name, (*this)[name]});
  return batch(std::move(chosen));
}

batch batch::with(std::string name, any_column values) const {
  std::vector<named_column> columns = columns_;
  const auto found = std::ranges::find(columns, name, &named_column::name);
  (found == columns.end() ? columns.emplace_back() : *found) = {std::move(name), std::move(values)};
  return batch(std::move(columns));
}

std::string batch::schema() const {
  std::vector<std::string> fields;
  fields.reserve(columns_.size());
  for (const auto& [name, values] : columns_) fields.push_back(name + ": " + values.type());
  return fmt::format("{{{}}}", fmt::join(fields, ", "));
}

std::int64_t batch::bytes() const {
  std::int64_t total = 0;
  for (const named_column& column : columns_) total += column.values.bytes();
  return total;
}

std::ostream& operator<<(std::ostream& out, const batch& rows) {
  return out << fmt::format("Batch(num_rows={}, schema={})", rows.rows(), rows.schema());
}

}  // namespace troupe::data
