#pragma once

// Converts between C++ objects, one for each row, and columns.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "troupe/data/batch.hpp"

namespace troupe::detail::datasets {

/// A struct whose fields are columns.
template <class T>
concept row_struct = plain_struct<T> && !tuple_like<T> && !has_codec<T>;
template <class T>
concept number_array = fixed_array<T> && element<typename T::value_type>;

// These throw `input_error`, naming the column.

/// Converts to `type` if no value changes, except for the rounding of a fraction.
any_tensor numbers_as(const data::named_column& column, dtype type, std::size_t per_row);
/// The rows of a tensor column as lists, or the lists that the column holds.
data::list_column lists_in(const data::named_column& column);
void require_no_nulls(const data::named_column& column);
const data::named_column& only_column(const data::batch& rows, std::string_view wanted_type);
[[noreturn]] void wrong_type(const data::named_column& column, std::string_view wanted);
/// With one more dimension. All but the `absent` must have one shape.
any_tensor stack(const std::vector<any_tensor>& rows, const data::null_mask& absent);

template <class T>
data::any_column make_column(std::vector<T> items, data::null_mask nulls = {});

template <class T>
data::list_column make_lists(std::vector<T> lists) {
  std::vector<std::int64_t> offsets{0};
  std::vector<typename T::value_type> items;
  for (T& list : lists) {
    std::move(list.begin(), list.end(), std::back_inserter(items));
    offsets.push_back(std::ssize(items));
  }
  return {tensor<std::int64_t>::from(offsets), make_column(std::move(items))};
}

template <class T>
data::column_values make_values(std::vector<T> items, const data::null_mask& nulls) {
  if constexpr (element<T>) {
    auto numbers = tensor<T>::uninitialized({items.size()});
    std::copy(items.begin(), items.end(), numbers.mutable_values().begin());
    return numbers;
  } else if constexpr (number_array<T>) {
    auto numbers = tensor<typename T::value_type>::uninitialized({items.size(), std::tuple_size_v<T>});
    auto next = numbers.mutable_values().begin();
    for (const T& item : items) next = std::copy(item.begin(), item.end(), next);
    return numbers;
  } else if constexpr (std::derived_from<T, any_tensor>) {
    return stack({items.begin(), items.end()}, nulls);
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    return data::text_column::from(items);
  } else if constexpr (is_instance<T, std::vector>) {
    return make_lists(std::move(items));
  } else {
    data::value_column whole;
    for (const T& item : items) whole.push_back(item);
    return whole;
  }
}

template <class T>
data::any_column make_column(std::vector<T> items, data::null_mask nulls) {
  if constexpr (is_instance<T, std::optional>) {
    std::vector<bool> is_null;
    std::vector<typename T::value_type> present;
    for (T& item : items) {
      is_null.push_back(!item);
      present.push_back(std::move(item).value_or(typename T::value_type{}));
    }
    return make_column(std::move(present), data::null_mask{is_null});
  } else {
    data::column_values values = make_values(std::move(items), nulls);
    return {std::move(values), std::move(nulls)};
  }
}

template <class T>
std::vector<T> read_column(const data::named_column& column);

template <class T>
std::vector<T> read_lists(const data::named_column& column) {
  const data::list_column lists = lists_in(column);
  auto items = read_column<typename T::value_type>({column.name, lists.used_items()});
  const auto start = [&](std::size_t row) {
    return std::make_move_iterator(items.begin() + (lists.offsets()[row] - lists.offsets()[0]));
  };
  std::vector<T> rows;
  for (std::size_t row = 0; row < lists.size(); ++row) rows.emplace_back(start(row), start(row + 1));
  return rows;
}

template <class T>
std::vector<T> read_tensors(const data::named_column& column) {
  const auto* all = std::get_if<any_tensor>(&column.values.values());
  if (!all) wrong_type(column, "tensors");
  const std::vector<std::int64_t> shape{all->shape().begin() + 1, all->shape().end()};
  std::vector<T> rows;
  for (std::int64_t row = 0; row < all->shape().front(); ++row) {
    const any_tensor one = all->slice(row, row + 1).reshape(shape);
    if constexpr (std::same_as<T, any_tensor>) {
      rows.push_back(one);
    } else {
      rows.push_back(one.as<typename T::value_type>());
    }
  }
  return rows;
}

/// Whatever lies under a null is read too.
template <class T>
std::vector<T> read_values(const data::named_column& column) {
  std::vector<T> rows;
  if (const auto* whole = std::get_if<data::value_column>(&column.values.values())) {
    for (std::size_t row = 0; row < whole->size(); ++row) rows.push_back(whole->row<T>(row));
  } else if constexpr (element<T>) {  // NOLINT(bugprone-branch-clone): discarded branches look alike.
    const tensor<T> numbers = numbers_as(column, dtype_of<T>, 1).template as<T>();
    rows.assign(numbers.begin(), numbers.end());
  } else if constexpr (number_array<T>) {
    using item = typename T::value_type;
    const auto numbers = numbers_as(column, dtype_of<item>, std::tuple_size_v<T>).template as<item>();
    rows.resize(column.values.rows());
    for (std::size_t row = 0; row < rows.size(); ++row)
      std::copy_n(numbers.begin() + row * rows[row].size(), rows[row].size(), rows[row].begin());
  } else if constexpr (std::derived_from<T, any_tensor>) {
    rows = read_tensors<T>(column);
  } else if constexpr (std::same_as<T, std::string>) {
    const auto* text = std::get_if<data::text_column>(&column.values.values());
    if (!text) wrong_type(column, "string");
    for (const std::string_view row : *text) rows.emplace_back(row);
  } else if constexpr (is_instance<T, std::vector>) {
    rows = read_lists<T>(column);
  } else {
    wrong_type(column, type_name<T>);
  }
  return rows;
}

template <class T>
std::vector<T> read_column(const data::named_column& column) {
  if constexpr (is_instance<T, std::optional>) {
    auto present = read_values<typename T::value_type>(column);
    std::vector<T> rows(present.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (!column.values.nulls()[row]) rows[row].emplace(std::move(present[row]));
    }
    return rows;
  } else {
    require_no_nulls(column);
    return read_values<T>(column);
  }
}

/// Whether these are the whole values that a map returned, rather than the fields of a struct.
bool holds_whole_values(const data::batch& rows);

template <class Row, std::size_t... Index>
data::batch batch_of_structs(std::vector<Row>& rows, std::index_sequence<Index...>) {
  const auto field = [&]<std::size_t At>(std::integral_constant<std::size_t, At>) {
    std::vector<boost::pfr::tuple_element_t<At, Row>> items;
    items.reserve(rows.size());
    for (Row& row : rows) items.push_back(std::move(boost::pfr::get<At>(row)));
    return data::named_column{std::string{field_name<Row, At>()}, make_column(std::move(items))};
  };
  return data::batch{field(std::integral_constant<std::size_t, Index>{})...};
}

template <class Row, std::size_t... Index>
std::vector<Row> structs_of(const data::batch& rows, std::index_sequence<Index...>) {
  const auto named = [&](std::string_view name) { return data::named_column{std::string{name}, rows[name]}; };
  std::tuple fields{read_column<boost::pfr::tuple_element_t<Index, Row>>(named(field_name<Row, Index>()))...};
  std::vector<Row> structs;
  structs.reserve(rows.rows());
  for (std::int64_t row = 0; row < rows.rows(); ++row)
    structs.push_back(Row{std::move(std::get<Index>(fields)[row])...});
  return structs;
}

}  // namespace troupe::detail::datasets

namespace troupe::data {

/// A column with these rows. An empty `optional` is a null.
template <class T>
any_column column_of(std::vector<T> rows) {
  return detail::datasets::make_column(std::move(rows));
}

/// The fields of a plain struct become columns. Any other type becomes one column, named `name`.
template <class Row>
batch batch_of(std::vector<Row> rows, std::string name = "item") {
  if constexpr (detail::datasets::row_struct<Row>) {
    return detail::datasets::batch_of_structs(rows, std::make_index_sequence<detail::field_count<Row>>{});
  } else {
    return {{std::move(name), column_of(std::move(rows))}};
  }
}

/// A plain struct takes the columns that have its fields' names, and any other type the only column. Throws
/// `input_error` for a column that is missing, a value that does not fit, and a null outside an `optional`.
template <class Row>
std::vector<Row> rows_of(const batch& rows) {
  using namespace detail::datasets;
  if (rows.rows() == 0) return {};
  if constexpr (row_struct<Row>) {
    if (!holds_whole_values(rows))
      return structs_of<Row>(rows, std::make_index_sequence<detail::field_count<Row>>{});
  }
  return read_column<Row>(only_column(rows, detail::type_name<Row>));
}

}  // namespace troupe::data
