#include "files/table_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "files/text.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr std::array<std::string_view, 4> kind_names{"bool", "int64", "float64", "string"};

void declare(table_column& column, const std::string& type) {
  std::string_view rest = type;
  for (column.lists = 0; rest.starts_with("list<") && rest.ends_with('>'); ++column.lists)
    rest = rest.substr(5, rest.size() - 6);
  const auto* found = std::ranges::find(kind_names, rest);
  if (found == kind_names.end() || column.lists > nesting_max) {
    throw input_error{fmt::format("column '{}' cannot have the type '{}'; the types are {}", column.name,
                                  type, fmt::join(kind_names, ", "))};
  }
  column.kind = static_cast<cell_kind>(found - kind_names.begin());
  column.is_declared = true;
}

table_column& find(std::vector<table_column>& columns, const std::string& name) {
  const auto found = std::ranges::find(columns, name, &table_column::name);
  if (found != columns.end()) return *found;
  std::vector<std::string_view> names(columns.size());
  std::ranges::transform(columns, names.begin(), &table_column::name);
  throw input_error{fmt::format("the files have no column '{}', only {}", name, fmt::join(names, ", "))};
}

}  // namespace

column_builder::column_builder(cell_kind kind, int lists)
    : kind_{kind}, items_{lists > 0 ? std::make_unique<column_builder>(kind, lists - 1) : nullptr} {}

void column_builder::add_null() {
  is_null_.resize(size());
  is_null_.push_back(true);
  if (items_) return end_list();
  switch (kind_) {
    case cell_kind::boolean: return add(false);
    case cell_kind::integer: return add(std::int64_t{0});
    case cell_kind::real: return add(0.0);
    case cell_kind::text: return add(std::string_view{});
  }
}

data::column_values column_builder::finish_values() {
  if (items_) {
    integers_.insert(integers_.begin(), 0);
    return data::list_column{tensor<std::int64_t>::from(integers_), std::move(*items_).finish()};
  }
  switch (kind_) {
    case cell_kind::integer: return tensor<std::int64_t>::from(integers_);
    case cell_kind::real: return tensor<double>::from(reals_);
    case cell_kind::text: return std::move(text_).finish();
    case cell_kind::boolean: break;
  }
  return any_tensor{dtype::boolean, {truths_.size()}, buffer::copy_of(std::as_bytes(std::span{truths_}))};
}

data::any_column column_builder::finish() && {
  if (!is_null_.empty()) is_null_.resize(size());
  return {finish_values(), data::null_mask{is_null_}};
}

table_builder::table_builder(const table& read) : wanted{read} {
  for (const table_column& column : wanted.columns) {
    positions.emplace(column.name, columns.size());
    columns.emplace_back(column.kind, column.lists);
  }
}

data::batch table_builder::finish() && {
  std::vector<data::named_column> finished;
  for (std::size_t i = 0; i < columns.size(); ++i)
    finished.push_back({wanted.columns[i].name, std::move(columns[i]).finish()});
  return data::batch(std::move(finished));
}

std::string type_of(const table_column& column) {
  std::string type{kind_names[static_cast<std::size_t>(column.kind)]};
  for (int i = 0; i < column.lists; ++i) type = fmt::format("list<{}>", type);
  return type;
}

table chosen_from(std::vector<table_column> found, const data::column_types& types,
                  const std::vector<std::string>& columns) {
  for (const auto& [name, type] : types) declare(find(found, name), type);
  if (columns.empty()) return {std::move(found)};
  table chosen{.has_others = true};
  for (const std::string& name : columns) chosen.columns.push_back(find(found, name));
  return chosen;
}

std::string misfit(const table_column& column, std::string_view cell) {
  return fmt::format("column '{}' is read as {}, which cannot hold {} as it is{}", column.name,
                     type_of(column), shown(cell),
                     column.is_declared ? "" : "; the option `types` can give it another, such as string");
}

}  // namespace troupe::detail::datasets
