#include <fmt/format.h>

#include "troupe/data/rows.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

any_tensor end_to_end(const std::vector<any_tensor>& rows, dtype type, std::vector<std::int64_t> shape) {
  any_tensor all = any_tensor::uninitialized(type, std::move(shape));
  std::byte* next = all.mutable_bytes().data();
  for (const any_tensor& row : rows) next = std::copy_n(row.bytes().data(), row.bytes().size(), next);
  return all;
}

std::vector<any_tensor> ragged_rows(const data::named_column& column) {
  const data::batch fields = fields_in(column);
  const data::list_column lists = lists_in(fields.columns().at(0));
  const std::optional<any_tensor> elements = lists.items().numbers();
  const auto shapes = read_column<std::vector<std::int64_t>>(fields.columns().at(1));
  if (!elements) wrong_type(column, "tensors");
  std::vector<any_tensor> rows;
  rows.reserve(shapes.size());
  for (std::size_t row = 0; row < shapes.size(); ++row)
    rows.push_back(elements->slice(lists.start(row), lists.start(row + 1)).reshape(shapes[row]));
  return rows;
}

}  // namespace

std::vector<any_tensor> tensors_in(const data::named_column& column) {
  if (is_ragged(inside_of(column.values))) return ragged_rows(column);
  const std::optional<any_tensor> all = column.values.numbers();
  if (!all) wrong_type(column, "tensors");
  const std::vector<std::int64_t> shape{all->shape().begin() + 1, all->shape().end()};
  std::vector<any_tensor> rows;
  rows.reserve(all->shape().front());
  for (std::int64_t row = 0; row < all->shape().front(); ++row)
    rows.push_back(all->slice(row, row + 1).reshape(shape));
  return rows;
}

data::any_column column_of_ragged(const std::vector<any_tensor>& rows, dtype type, std::size_t dimensions) {
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> shapes;
  for (const any_tensor& row : rows) {
    offsets.push_back(offsets.back() + static_cast<std::int64_t>(row.size()));
    shapes.insert(shapes.end(), row.shape().begin(), row.shape().end());
  }
  if (offsets.back() > INT32_MAX)
    throw input_error{"the tensors of one block have over 2^31 elements: repartition the dataset"};
  formats::array ragged = inside_of(
      column_of_structs({{"data", data::list_column{tensor<std::int64_t>::from(offsets),
                                                    end_to_end(rows, type, {offsets.back()})}},
                         {"shape", tensor<std::int32_t>::from(shapes, {rows.size(), dimensions})}}));
  ragged.metadata = formats::extension_metadata(formats::ragged_tensor_extension, "{}");
  return data::any_column{std::move(ragged)};
}

data::any_column column_of_tensors(const std::vector<any_tensor>& rows) {
  if (rows.empty()) return data::any_column{formats::typed("n")};
  const any_tensor& first = rows.front();
  for (const any_tensor& row : rows) {
    if (row.type() == first.type() && row.shape().size() == first.shape().size()) continue;
    throw input_error{
        fmt::format("the tensors of a column must agree in type and dimensions, but {} is followed by {}",
                    to_string(first), to_string(row))};
  }
  if (std::ranges::count(rows, first.shape(), &any_tensor::shape) < std::ssize(rows))
    return column_of_ragged(rows, first.type(), first.shape().size());
  std::vector<std::int64_t> shape = first.shape();
  shape.insert(shape.begin(), std::ssize(rows));
  return end_to_end(rows, first.type(), std::move(shape));
}

}  // namespace troupe::detail::datasets
