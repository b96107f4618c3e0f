#include "batches/unify.hpp"

#include <algorithm>
#include <ranges>

#include "batches/dtypes.hpp"
#include "batches/gather.hpp"

namespace troupe::detail::datasets {
namespace {

using data::any_column;

template <class Values>
const Values* as(const any_column& column) {
  return std::get_if<Values>(&column.values());
}

bool has_content(const any_column& column) {
  std::int64_t row = 0;
  while (row < column.rows() && column.nulls()[row]) ++row;
  return row < column.rows();
}

any_column nulls_like(const any_column& model, std::int64_t rows) {
  return {take(model, std::vector<row_index>(rows)).values(), data::null_mask{std::vector(rows, true)}};
}

any_column as_reals(const any_column& column) {
  const any_tensor& numbers = numbers_in(column);
  if (numbers.type() == dtype::float64) return column;
  auto reals = tensor<double>::uninitialized(numbers.shape());
  std::ranges::copy(numbers.as<std::int64_t>(), reals.mutable_values().begin());
  return {std::move(reals), column.nulls()};
}

void write_cell(writer out, const any_column& column, std::int64_t row) {
  if (column.nulls()[row]) return;
  if (const auto* text = as<data::text_column>(column)) return out.text((*text)[row]);
  if (const auto* lists = as<data::list_column>(column)) {
    const any_column items = (*lists)[row];
    list_writer slots = out.list(items.rows());
    for (std::int64_t index = 0; index < items.rows(); ++index) write_cell(slots[index], items, index);
    return;
  }
  const any_tensor cell = numbers_in(column).slice(row, row + 1);
  if (cell.shape().size() == 1) return with_elements(cell, [&](auto one) { write_scalar(out, one[0]); });
  out.tensor(cell.reshape(std::vector(cell.shape().begin() + 1, cell.shape().end())));
}

any_column as_whole_values(const any_column& column) {
  if (as<data::value_column>(column)) return column;
  std::vector<loose_value> cells(column.rows());
  for (std::int64_t row = 0; row < column.rows(); ++row)
    cells[row] = encode_loosely_with([&](writer out) { write_cell(out, column, row); });
  return data::value_column{std::move(cells)};
}

void unify_columns(std::vector<any_column>& parts) {
  const auto are_alike = [&] {
    return std::ranges::count(parts, parts.front().type(), &any_column::type) == std::ssize(parts);
  };
  if (are_alike()) return;
  const auto found = std::ranges::find_if(parts, has_content);
  const any_column model = found != parts.end() ? *found : std::ranges::max(parts, {}, &any_column::rows);
  for (any_column& each : parts) {
    if (!has_content(each)) each = nulls_like(model, each.rows());
  }
  if (are_alike()) return;

  const auto all = [&](const auto& holds) { return std::ranges::all_of(parts, holds); };
  if (all(&as<data::list_column>)) {
    std::vector<any_column> items(parts.size());
    std::ranges::transform(parts, items.begin(),
                           [](const any_column& each) { return as<data::list_column>(each)->items(); });
    unify_columns(items);
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i] = {data::list_column{as<data::list_column>(parts[i])->offsets(), items[i]}, parts[i].nulls()};
  } else if (all([](const any_column& each) { return each.type() == "int64" || each.type() == "float64"; })) {
    std::ranges::transform(parts, parts.begin(), as_reals);
  } else if (std::ranges::any_of(parts, &as<data::value_column>) || all([&](const any_column& each) {
               const auto* numbers = as<any_tensor>(each);
               return numbers && as<any_tensor>(model) && numbers->shape().size() > 1 &&
                      numbers->type() == numbers_in(model).type();
             })) {
    std::ranges::transform(parts, parts.begin(), as_whole_values);
  }
}

}  // namespace

void unify(std::span<data::batch> parts) {
  const std::vector<data::named_column> first = parts.front().columns();
  const auto has_same_names = [&](const data::batch& each) {
    return std::ranges::is_permutation(each.columns(), first, {}, &data::named_column::name,
                                       &data::named_column::name);
  };
  const auto is_alike = [schema = parts.front().schema()](const data::batch& each) {
    return each.schema() == schema;
  };
  if (std::ranges::all_of(parts, is_alike) || !std::ranges::all_of(parts, has_same_names)) return;

  std::vector<std::vector<data::named_column>> unified(parts.size());
  std::vector<any_column> pieces(parts.size());
  for (const data::named_column& column : first) {
    std::ranges::transform(parts, pieces.begin(), [&](const data::batch& each) { return each[column.name]; });
    unify_columns(pieces);
    for (std::size_t part = 0; part < parts.size(); ++part)
      unified[part].push_back({column.name, pieces[part]});
  }
  for (std::size_t part = 0; part < parts.size(); ++part) parts[part] = data::batch(std::move(unified[part]));
}

}  // namespace troupe::detail::datasets
