#include "troupe/data/rows.hpp"

#include <fmt/format.h>

#include <cstring>

#include "batches/dtypes.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

/// It holds every integer and every floating-point number of a tensor exactly.
using exact = long double;
static_assert(std::numeric_limits<exact>::digits >= 64);

template <class To>
bool fits(exact number, bool was_fraction) {
  if (!std::isfinite(number)) return std::floating_point<To>;
  if (number < std::numeric_limits<To>::lowest() || number > std::numeric_limits<To>::max()) return false;
  return (was_fraction && std::floating_point<To>) || static_cast<To>(number) == number;
}

template <class To>
any_tensor convert(const data::named_column& column, const any_tensor& from) {
  const std::vector<exact> numbers =
      with_elements(from, [](auto all) { return std::vector<exact>(all.begin(), all.end()); });
  auto converted = tensor<To>::zeros(from.shape());
  const std::span<To> out = converted.mutable_values();
  const std::size_t per_row = elements_per_row(from);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (fits<To>(numbers[i], is_floating(from.type()))) {
      out[i] = static_cast<To>(numbers[i]);
    } else if (!column.values.nulls()[i / per_row]) {
      const std::string shown = with_elements(from, [&](auto all) { return fmt::to_string(all[i]); });
      throw input_error{fmt::format("column '{}' holds {}, which {} cannot hold exactly", column.name, shown,
                                    name_of(dtype_of<To>))};
    }
  }
  return converted;
}

}  // namespace

void wrong_type(const data::named_column& column, std::string_view wanted) {
  throw input_error{fmt::format("column '{}' holds {}, not {}", column.name, column.values.type(), wanted)};
}

any_tensor numbers_as(const data::named_column& column, dtype type, std::size_t per_row) {
  const auto* found = std::get_if<any_tensor>(&column.values.values());
  if (!found || elements_per_row(*found) != per_row || (type == dtype::float16 && found->type() != type))
    wrong_type(column,
               per_row == 1 ? std::string{name_of(type)} : fmt::format("{}[{}]", name_of(type), per_row));
  if (found->type() == type) return *found;
  return with_elements(any_tensor{type},
                       [&]<class To>(std::span<const To>) { return convert<To>(column, *found); });
}

data::list_column lists_in(const data::named_column& column) {
  if (const auto* lists = std::get_if<data::list_column>(&column.values.values())) return *lists;
  const auto* numbers = std::get_if<any_tensor>(&column.values.values());
  if (!numbers || row_shape(*numbers).empty()) wrong_type(column, "lists");
  const std::int64_t rows = numbers->shape()[0];
  const std::int64_t length = numbers->shape()[1];
  auto offsets = tensor<std::int64_t>::uninitialized({rows + 1});
  for (std::int64_t next = 0; std::int64_t & offset : offsets.mutable_values()) offset = length * next++;
  std::vector<std::int64_t> shape{numbers->shape().begin() + 1, numbers->shape().end()};
  shape[0] *= rows;
  return {std::move(offsets), numbers->reshape(std::move(shape))};
}

void require_no_nulls(const data::named_column& column) {
  if (!column.values.nulls().may_have_any()) return;
  for (std::int64_t row = 0; row < column.values.rows(); ++row) {
    if (column.values.nulls()[row])
      throw input_error{fmt::format("column '{}' has nulls, so read it into a std::optional", column.name)};
  }
}

const data::named_column& only_column(const data::batch& rows, std::string_view wanted_type) {
  if (rows.columns().size() == 1) return rows.columns().front();
  throw input_error{
      fmt::format("a row of {} is no {}: use a struct with a field for each column that you need",
                  rows.schema(), wanted_type)};
}

bool holds_whole_values(const data::batch& rows) {
  return rows.columns().size() == 1 && rows.columns().front().name == "value" &&
         std::holds_alternative<data::value_column>(rows.columns().front().values.values());
}

any_tensor stack(const std::vector<any_tensor>& rows, const data::null_mask& absent) {
  std::size_t model = 0;
  while (model + 1 < rows.size() && absent[model]) ++model;
  if (rows.empty()) return any_tensor{};
  std::vector<std::int64_t> shape = rows[model].shape();
  shape.insert(shape.begin(), std::ssize(rows));
  any_tensor stacked = any_tensor::zeros(rows[model].type(), std::move(shape));
  const std::span<std::byte> out = stacked.mutable_bytes();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (absent[row]) continue;
    if (rows[row].type() != rows[model].type() || rows[row].shape() != rows[model].shape()) {
      throw input_error{
          fmt::format("the tensors of a column must be alike, but {} is followed by {}: use a "
                      "std::vector for rows of different lengths",
                      to_string(rows[model]), to_string(rows[row]))};
    }
    std::ranges::copy(rows[row].bytes(), out.subspan(row * rows[row].bytes().size()).begin());
  }
  return stacked;
}

}  // namespace troupe::detail::datasets
