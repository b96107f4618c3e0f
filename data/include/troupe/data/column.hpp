#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "troupe/data/text_column.hpp"
#include "troupe/detail/loose_value.hpp"
#include "troupe/tensor.hpp"

namespace troupe::data {

class any_column;

/// Which rows of a column are null, as Arrow's validity bitmap. The default has none.
class null_mask {
public:
  null_mask() = default;
  explicit null_mask(const std::vector<bool>& is_null);
  /// A set bit stands for a row that is not null, least significant bit first.
  explicit null_mask(detail::buffer validity) : validity_{std::move(validity)} {}

  bool operator[](std::size_t row) const {
    return may_have_any() && (std::to_integer<unsigned>(validity_.data()[row / 8]) >> row % 8 & 1) == 0;
  }
  bool may_have_any() const { return !validity_.empty(); }

private:
  friend detail::access;

  const detail::buffer& inside() const { return validity_; }

  detail::buffer validity_;
};

/// A list of any length in each row, laid out as Arrow's `large_list`.
class list_column {
public:
  /// Row `i` is `items[offsets[i], offsets[i + 1])`. Throws `input_error` if the offsets do not fit.
  list_column(tensor<std::int64_t> offsets, any_column items);

  std::size_t size() const { return offsets_.size() - 1; }
  any_column operator[](std::size_t row) const;
  /// A row of a list of numbers. Throws `input_error` if the items are of another type.
  template <element T>
  tensor<T> row(std::size_t row) const;

  /// Rows `[first, last)`, sharing their items.
  list_column slice(std::int64_t first, std::int64_t last) const;

  const tensor<std::int64_t>& offsets() const { return offsets_; }
  const any_column& items() const { return *items_; }
  /// Without the items that a slice shares but does not use.
  any_column used_items() const;

private:
  tensor<std::int64_t> offsets_;
  std::shared_ptr<const any_column> items_;
};

/// Any value that troupe can encode in each row. No operator looks inside one or cuts it.
class value_column {
public:
  explicit value_column(std::vector<detail::loose_value> rows = {}) : rows_{std::move(rows)} {}

  template <class T>
  void push_back(const T& item) {
    rows_.push_back({detail::encode(item, detail::large_values::on_heap)});
  }
  /// Keeps the memory of the item's tensors instead of copying it.
  template <class T>
    requires(!std::is_reference_v<T>)
  void push_back(T&& item) {
    rows_.push_back(detail::encode_loosely(item));
  }

  std::size_t size() const { return rows_.size(); }
  /// Tensors inside it are read in place.
  template <class T>
  T row(std::size_t row) const {
    return detail::decode<T>(rows_.at(row));
  }

  value_column slice(std::int64_t first, std::int64_t last) const {
    return value_column{{rows_.begin() + first, rows_.begin() + last}};
  }

private:
  friend detail::access;

  const std::vector<detail::loose_value>& inside() const { return rows_; }

  std::vector<detail::loose_value> rows_;
};

/// A tensor holds a row at each index of its first dimension.
using column_values = std::variant<any_tensor, text_column, list_column, value_column>;

/// Values of any one kind, and which of them are null. Copies and slices share their memory.
class any_column {
public:
  any_column() = default;
  /// Throws `input_error` if `nulls` is too short.
  any_column(column_values values, null_mask nulls);
  any_column(any_tensor numbers) : values_{std::move(numbers)} {}
  any_column(text_column text) : values_{std::move(text)} {}
  any_column(list_column lists) : values_{std::move(lists)} {}
  any_column(value_column whole) : values_{std::move(whole)} {}

  /// -1 for a tensor of no dimensions.
  std::int64_t rows() const;
  const column_values& values() const { return values_; }
  const null_mask& nulls() const { return nulls_; }

  /// Of one row, such as `int64`, `float32[50]`, `string`, `list<int64>` or `value`.
  std::string type() const;
  /// Of its rows' values and offsets.
  std::int64_t bytes() const;

  /// Rows `[first, last)`.
  any_column slice(std::int64_t first, std::int64_t last) const;

  /// What lies under a null does not count.
  friend bool operator==(const any_column& a, const any_column& b);

private:
  column_values values_;
  null_mask nulls_;
};

}  // namespace troupe::data

namespace troupe::detail::datasets {

/// Throws `input_error` unless the column holds numbers.
const any_tensor& numbers_in(const data::any_column& column);

/// One level of an encoded column. The items of a list follow it.
struct column_layer {
  std::uint8_t kind = 0;  ///< The index in `column_values`.
  any_tensor numbers{};   ///< Or offsets.
  buffer text{};
  std::vector<loose_value> values{};
  buffer validity{};
};

}  // namespace troupe::detail::datasets

template <troupe::element T>
troupe::tensor<T> troupe::data::list_column::row(std::size_t row) const {
  return detail::datasets::numbers_in((*this)[row]).template as<T>();
}

template <>
struct troupe::codec<troupe::data::any_column> {
  /// Leaves out what a slice shares but does not use.
  static std::vector<detail::datasets::column_layer> encode(const data::any_column& column);
  static data::any_column decode(std::vector<detail::datasets::column_layer> layers);
};
