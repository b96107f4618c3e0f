#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include <string>
#include <vector>

#include "troupe/data/text_column.hpp"
#include "troupe/detail/formats/array.hpp"
#include "troupe/detail/zero_copy_value.hpp"
#include "troupe/tensor.hpp"

namespace troupe::data {

/// Which rows of a column are null. The default has none.
class null_mask {
public:
  null_mask() = default;
  explicit null_mask(const std::vector<bool>& is_null);
  explicit null_mask(const detail::formats::array& column);

  bool operator[](std::size_t row) const {
    if (validity_.empty()) return is_all_;
    return (std::to_integer<unsigned>(validity_.data()[(first_ + row) / 8]) >> (first_ + row) % 8 & 1) == 0;
  }
  bool may_have_any() const { return is_all_ || !validity_.empty(); }

private:
  friend class any_column;

  detail::buffer validity_;
  std::size_t first_ = 0;
  bool is_all_ = false;
};

/// Any value that troupe can encode in each row. No operator looks inside one or cuts it.
class value_column {
public:
  explicit value_column(std::vector<detail::zero_copy_value> rows = {}) : rows_{std::move(rows)} {}

  template <class T>
  void push_back(const T& item) {
    rows_.push_back({detail::encode(item, detail::large_values::on_heap)});
  }
  /// Keeps the memory of the item's tensors instead of copying it.
  template <class T>
    requires(!std::is_reference_v<T>)
  void push_back(T&& item) {
    rows_.push_back(detail::encode_zero_copy(item));
  }

  std::size_t size() const { return rows_.size(); }
  /// Tensors inside the value are not copied.
  template <class T>
  T row(std::size_t row) const {
    return detail::decode<T>(rows_.at(row));
  }
  value_column slice(std::int64_t first, std::int64_t last) const {
    return value_column{{rows_.begin() + first, rows_.begin() + last}};
  }

private:
  friend detail::access;
  const std::vector<detail::zero_copy_value>& inside() const { return rows_; }

  std::vector<detail::zero_copy_value> rows_;
};

class list_column;

/// Values of any type that Arrow has, or whole values. Copies and slices share their memory.
class any_column {
public:
  any_column() : any_column{any_tensor{}} {}
  /// The first dimension indexes the rows.
  any_column(const any_tensor& numbers);
  any_column(const text_column& text) : any_column{detail::inside_of(text)} {}
  any_column(const list_column& lists);
  any_column(value_column whole);
  /// Throws `input_error` if `nulls` is too short.
  any_column(const any_column& values, const null_mask& nulls);
  explicit any_column(detail::formats::array values);

  /// -1 for a tensor of no dimensions.
  std::int64_t rows() const { return inside().length; }
  null_mask nulls() const;
  /// The type of one row, such as `int64`, `float32[50]`, `date32`, `list<string>` or `value`.
  std::string type() const;
  /// The size of the rows' values and offsets.
  std::int64_t bytes() const;
  any_column slice(std::int64_t first, std::int64_t last) const;

  /// Null unless this was made from a `value_column`.
  const value_column* whole_values() const;
  /// The same values without a dictionary, views or runs. They are decoded once, and live as long as this.
  const any_column& plain() const;
  /// Empty unless the rows are numbers, or same-shaped tensors without inner nulls. Only `bool` is copied.
  std::optional<any_tensor> numbers() const;

  /// Ignores the bytes stored under nulls.
  friend bool operator==(const any_column& a, const any_column& b);

private:
  friend detail::access;
  /// For whole values, a struct with no fields that has their nulls.
  const detail::formats::array& inside() const;

  struct state;
  std::shared_ptr<const state> state_;
};

class list_column {
public:
  /// Row `i` is `items[offsets[i], offsets[i + 1])`. Throws `input_error` if the offsets do not fit.
  list_column(const tensor<std::int64_t>& offsets, const any_column& items);
  /// Accepts any Arrow list type, or a map, whose items are then structs.
  explicit list_column(any_column lists);

  std::size_t size() const { return lists_.rows(); }
  any_column operator[](std::size_t row) const;
  /// A row of a list of numbers. Throws `input_error` if the items are of another type.
  template <element T>
  tensor<T> row(std::size_t row) const {
    return numbers_in(row).as<T>();
  }

  const any_column& items() const { return items_; }
  /// The index in `items()` at which a row begins. `row` may be `size()`.
  std::int64_t start(std::size_t row) const { return starts_[static_cast<std::int64_t>(row)] - starts_[0]; }

private:
  friend any_column;
  any_tensor numbers_in(std::size_t row) const;

  any_column lists_;
  detail::formats::row_starts starts_;
  any_column items_;
};

}  // namespace troupe::data

namespace troupe::detail::datasets {

/// One level of an encoded array. Its children follow it, and then its dictionary.
struct array_level {
  std::string format{};
  std::string name{};
  std::string metadata{};
  std::array<std::int64_t, 5> numbers{};  ///< Flags, length, offset, children and dictionaries.
  std::vector<any_tensor> buffers{};      ///< Tensors are aligned.
};

}  // namespace troupe::detail::datasets

template <>
struct troupe::codec<troupe::detail::formats::array> {
  /// Leaves out what a slice shares but does not use.
  static std::vector<detail::datasets::array_level> encode(const detail::formats::array& column);
  static detail::formats::array decode(std::vector<detail::datasets::array_level> levels);
};

template <>
struct troupe::codec<troupe::data::any_column> {
  using encoded = std::pair<detail::formats::array, std::optional<std::vector<detail::zero_copy_value>>>;

  static encoded encode(const data::any_column& column);
  static data::any_column decode(encoded column);
};

template <>
struct troupe::codec<troupe::data::text_column> {
  static const detail::formats::array& encode(const data::text_column& text) {
    return detail::inside_of(text);
  }
  static data::text_column decode(detail::formats::array text) { return data::text_column{std::move(text)}; }
};
