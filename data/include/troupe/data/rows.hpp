#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <tuple>

#include "troupe/detail/datasets/cells.hpp"

namespace troupe::detail::datasets {

/// A struct whose fields are columns. One with a C array is kept whole, since no vector can hold that field.
template <class T>
concept row_struct = plain_struct<T> && !tuple_like<T> && !has_codec<T> && !std::same_as<T, data::decimal> &&
                     !has_array_field<T>(std::make_index_sequence<field_count<T>>{});

template <class T>
concept number_array = fixed_array<T> && element<typename T::value_type>;

template <class T>
concept whole_duration = is_instance<T, std::chrono::duration> && std::integral<typename T::rep> &&
                         (1'000'000'000 % T::period::den == 0);

template <class T>
concept calendar_time = is_instance<T, std::chrono::time_point> && whole_duration<typename T::duration> &&
                        (std::same_as<typename T::clock, std::chrono::system_clock> ||
                         std::same_as<typename T::clock, std::chrono::local_t>);

struct cell_traits {
  constexpr cell_traits operator+(cell_traits other) const {
    return {has_column_type && other.has_column_type, can_be_whole && other.can_be_whole};
  }

  bool has_column_type = true;
  bool can_be_whole = true;  ///< Dates have no encoding.
};

/// A recursive type has no column type. `Depth` stops the recursion.
template <class T, int Depth = 0>
constexpr cell_traits traits_of() {
  if constexpr (calendar_time<T> || std::same_as<T, std::chrono::year_month_day>) {
    return {.can_be_whole = has_codec<T> || has_encoding<T>};
  } else if constexpr (element<T> || number_array<T> || whole_duration<T> ||
                       std::derived_from<T, any_tensor> || std::convertible_to<T, std::string_view> ||
                       std::same_as<T, data::decimal> || std::same_as<T, std::vector<std::byte>>) {
    return {};
  } else if constexpr (Depth < 12 && (is_instance<T, std::vector> || is_instance<T, std::optional>)) {
    return traits_of<typename T::value_type, Depth + 1>();
  } else if constexpr (Depth < 12 && is_instance<T, std::map>) {
    return traits_of<typename T::key_type, Depth + 1>() + traits_of<typename T::mapped_type, Depth + 1>();
  } else if constexpr (Depth < 12 && row_struct<T> && !std::same_as<T, actor_object>) {
    return []<std::size_t... Index>(std::index_sequence<Index...>) {
      return (cell_traits{sizeof...(Index) > 0} + ... + traits_of<field_type<Index, T>, Depth + 1>());
    }(std::make_index_sequence<field_count<T>>{});
  } else {
    return {.has_column_type = false};
  }
}

template <class Map>
struct map_entry {
  typename Map::key_type key;
  typename Map::mapped_type value;
};

template <class T>
inline constexpr time_kind time_kind_of = [] {
  if constexpr (whole_duration<T>) {
    return time_kind::span;
  } else {
    return std::same_as<typename T::clock, std::chrono::local_t> ? time_kind::local : time_kind::utc;
  }
}();

template <class T>
inline constexpr std::int64_t unit_ns_of = T::period::num * (1'000'000'000 / T::period::den);

template <class T, class Convert>
auto converted(std::vector<T> items, const Convert& convert) {
  std::vector<std::invoke_result_t<Convert, T>> made;
  made.reserve(items.size());
  for (auto&& item : items) made.push_back(convert(std::move(item)));
  return made;
}

template <class T>
data::any_column make_column(std::vector<T> items);

template <class Item, class T>
data::list_column make_lists(std::vector<T> lists) {
  std::vector<std::int64_t> offsets{0};
  std::vector<Item> items;
  for (T& list : lists) {
    for (auto&& item : list) {
      if constexpr (is_instance<T, std::map>) {
        items.push_back({item.first, std::move(item.second)});
      } else {
        items.push_back(std::move(item));
      }
    }
    offsets.push_back(std::ssize(items));
  }
  return {tensor<std::int64_t>::from(offsets), make_column(std::move(items))};
}

template <class Row, std::size_t... Index>
data::batch batch_of_structs(std::vector<Row>& rows, std::index_sequence<Index...>) {
  const auto field = [&]<std::size_t At>(std::integral_constant<std::size_t, At>) {
    std::vector<field_type<At, Row>> items;
    items.reserve(rows.size());
    for (Row& row : rows) items.push_back(std::move(std::get<At>(tie_fields(row))));
    return data::named_column{std::string{field_name<Row, At>()}, make_column(std::move(items))};
  };
  return data::batch{field(std::integral_constant<std::size_t, Index>{})...};
}

template <class T>
data::any_column make_optionals(std::vector<std::optional<T>> items) {
  // A default value can fill a null's slot, which saves moving the other values.
  constexpr bool has_filler = element<T> || std::same_as<T, std::string>;
  std::vector<bool> is_null;
  std::vector<T> present;
  for (std::optional<T>& item : items) {
    is_null.push_back(!item);
    if constexpr (has_filler) {
      present.push_back(std::move(item).value_or(T{}));
    } else if (item) {
      present.push_back(std::move(*item));
    }
  }
  const data::any_column values = make_column(std::move(present));
  return has_filler ? data::any_column{values, data::null_mask{is_null}} : spread_out(values, is_null);
}

template <class T>
data::any_column make_column(std::vector<T> items) {
  if constexpr (is_instance<T, std::optional>) {
    return make_optionals(std::move(items));
  } else if constexpr (!traits_of<T>().has_column_type) {
    data::value_column whole;
    for (const T& item : items) whole.push_back(item);
    return whole;
  } else if constexpr (element<T>) {
    auto numbers = tensor<T>::uninitialized({items.size()});
    std::copy(items.begin(), items.end(), numbers.mutable_values().begin());
    return numbers;
  } else if constexpr (number_array<T>) {
    auto numbers = tensor<typename T::value_type>::uninitialized({items.size(), std::tuple_size_v<T>});
    auto next = numbers.mutable_values().begin();
    for (const T& item : items) next = std::copy(item.begin(), item.end(), next);
    return numbers;
  } else if constexpr (std::derived_from<T, any_tensor>) {
    return column_of_tensors({items.begin(), items.end()});
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    return data::text_column::from(items);
  } else if constexpr (std::same_as<T, std::vector<std::byte>>) {
    data::text_column::builder bytes;
    for (const T& item : items) bytes.push_back({reinterpret_cast<const char*>(item.data()), item.size()});
    return std::move(bytes).finish(true);
  } else if constexpr (std::same_as<T, data::decimal>) {
    return column_of_decimals(items);
  } else if constexpr (std::same_as<T, std::chrono::year_month_day>) {
    return make_column(std::vector<std::chrono::sys_days>(items.begin(), items.end()));
  } else if constexpr (whole_duration<T> || calendar_time<T>) {
    const auto count_of = [](T item) -> std::int64_t { return (item - T{}).count(); };
    return column_of_times(converted(std::move(items), count_of), time_kind_of<T>, unit_ns_of<T>);
  } else if constexpr (is_instance<T, std::vector>) {
    return make_lists<typename T::value_type>(std::move(items));
  } else if constexpr (is_instance<T, std::map>) {
    return column_of_maps(make_lists<map_entry<T>>(std::move(items)));
  } else {
    return column_of_structs(batch_of_structs(items, std::make_index_sequence<field_count<T>>{}));
  }
}

template <class T, class Item>
std::vector<T> read_lists(const data::named_column& column) {
  const data::list_column lists = lists_in(column);
  auto items = read_column<Item>({column.name, lists.items()});
  std::vector<T> rows(lists.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::ranges::subrange own{items.begin() + lists.start(row), items.begin() + lists.start(row + 1)};
    if constexpr (is_instance<T, std::map>) {
      for (Item& entry : own) rows[row].insert_or_assign(std::move(entry.key), std::move(entry.value));
    } else {
      rows[row].assign(std::make_move_iterator(own.begin()), std::make_move_iterator(own.end()));
    }
  }
  return rows;
}

template <class Row, std::size_t... Index>
std::vector<Row> structs_of(const data::batch& rows, std::index_sequence<Index...>) {
  const auto named = [&](std::string_view name) { return data::named_column{std::string{name}, rows[name]}; };
  std::tuple fields{read_column<field_type<Index, Row>>(named(field_name<Row, Index>()))...};
  std::vector<Row> structs;
  structs.reserve(rows.rows());
  for (std::int64_t row = 0; row < rows.rows(); ++row)
    structs.push_back(Row{std::move(std::get<Index>(fields)[row])...});
  return structs;
}

template <class T>
std::vector<T> read_typed(const data::named_column& column) {
  if constexpr (element<T>) {
    const tensor<T> numbers = numbers_as(column, dtype_of<T>, 1).template as<T>();
    return std::vector<T>(numbers.begin(), numbers.end());
  } else if constexpr (number_array<T>) {
    using item = typename T::value_type;
    const auto numbers = numbers_as(column, dtype_of<item>, std::tuple_size_v<T>).template as<item>();
    std::vector<T> rows(column.values.rows());
    for (std::size_t row = 0; row < rows.size(); ++row)
      std::copy_n(numbers.begin() + row * rows[row].size(), rows[row].size(), rows[row].begin());
    return rows;
  } else if constexpr (std::same_as<T, any_tensor>) {
    return tensors_in(column);
  } else if constexpr (std::derived_from<T, any_tensor>) {
    return converted(tensors_in(column),
                     [](const any_tensor& row) { return row.as<typename T::value_type>(); });
  } else if constexpr (std::same_as<T, std::string>) {
    const data::text_column text = text_in(column);
    return {text.begin(), text.end()};
  } else if constexpr (std::same_as<T, std::vector<std::byte>>) {
    std::vector<T> rows;
    for (const std::string_view row : text_in(column))
      rows.emplace_back(bytes_of(row).begin(), bytes_of(row).end());
    return rows;
  } else if constexpr (std::same_as<T, data::decimal>) {
    return decimals_in(column);
  } else if constexpr (std::same_as<T, std::chrono::year_month_day>) {
    return converted(read_typed<std::chrono::sys_days>(column),
                     [](std::chrono::sys_days day) { return T{day}; });
  } else if constexpr (whole_duration<T> || calendar_time<T>) {
    return converted(times_in(column, time_kind_of<T>, unit_ns_of<T>),
                     [](std::int64_t count) { return T{decltype(T{} - T{}){count}}; });
  } else if constexpr (is_instance<T, std::vector>) {
    return read_lists<T, typename T::value_type>(column);
  } else if constexpr (is_instance<T, std::map>) {
    return read_lists<T, map_entry<T>>(column);
  } else if constexpr (row_struct<T> && traits_of<T>().has_column_type) {
    return structs_of<T>(fields_in(column), std::make_index_sequence<field_count<T>>{});
  } else {
    wrong_type(column, type_name<T>);
  }
}

template <class T>
std::vector<T> read_values(const data::named_column& column) {
  if (column.values.rows() == 0) return {};
  if constexpr (traits_of<T>().can_be_whole) {
    if (const data::value_column* whole = column.values.whole_values()) {
      std::vector<T> rows;
      for (std::size_t row = 0; row < whole->size(); ++row) rows.push_back(whole->row<T>(row));
      return rows;
    }
  }
  return read_typed<T>(column);
}

template <class T>
std::vector<T> read_column(const data::named_column& column) {
  if constexpr (is_instance<T, std::optional>) {
    auto present = read_values<typename T::value_type>({column.name, without_nulls(column.values)});
    const data::null_mask nulls = column.values.nulls();
    std::vector<T> rows(column.values.rows());
    for (std::size_t row = 0, next = 0; row < rows.size(); ++row) {
      if (!nulls[row]) rows[row].emplace(std::move(present[next++]));
    }
    return rows;
  } else {
    require_no_nulls(column);
    return read_values<T>(column);
  }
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
