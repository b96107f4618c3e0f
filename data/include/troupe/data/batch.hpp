#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/data/column.hpp"

namespace troupe::data {

struct named_column {
  std::string name{};
  any_column values{};

  friend bool operator==(const named_column&, const named_column&) = default;
};

}  // namespace troupe::data

namespace troupe::detail::datasets {
template <class T>
std::vector<T> read_column(const data::named_column& column);
}

namespace troupe::data {

/// Named columns of equal length. Copies and slices share their memory, and a batch that came from the
/// object store is read in place.
class batch {
public:
  batch() = default;
  /// Throws `input_error` if the columns differ in length or share a name.
  explicit batch(std::vector<named_column> columns);
  batch(std::initializer_list<named_column> columns) : batch(std::vector(columns)) {}

  std::int64_t rows() const { return rows_; }
  const std::vector<named_column>& columns() const { return columns_; }

  // These throw `input_error` if there is no such column, or if it holds another type.

  const any_column& operator[](std::string_view name) const;

  template <element T>
  tensor<T> column(std::string_view name) const {
    return numbers(name, dtype_of<T>).template as<T>();
  }

  template <class T>
    requires std::same_as<T, std::string> || std::same_as<T, std::string_view>
  text_column column(std::string_view name) const {
    return text(name);
  }

  /// Copies the column as any other field type, such as `std::chrono::sys_days`.
  template <class T>
    requires(!element<T> && !std::same_as<T, std::string> && !std::same_as<T, std::string_view>)
  std::vector<T> column(std::string_view name) const {
    return detail::datasets::read_column<T>({std::string{name}, (*this)[name]});
  }
  list_column lists(std::string_view name) const;
  value_column values(std::string_view name = "value") const;
  null_mask nulls(std::string_view name) const { return (*this)[name].nulls(); }

  batch slice(std::int64_t first, std::int64_t last) const;
  batch select(const std::vector<std::string>& names) const;
  [[nodiscard]] batch with(std::string name, any_column values) const;

  /// The columns' names and the type of one row of each, such as `{id: int64, features: float32[50]}`.
  std::string schema() const;
  std::int64_t bytes() const;

  friend bool operator==(const batch&, const batch&) = default;

private:
  any_tensor numbers(std::string_view name, dtype type) const;
  text_column text(std::string_view name) const;

  std::vector<named_column> columns_;
  std::int64_t rows_ = 0;
};

/// Prints `Batch(num_rows=512, schema={id: int64})`.
std::ostream& operator<<(std::ostream& out, const batch& rows);

}  // namespace troupe::data

template <>
struct troupe::codec<troupe::data::batch> {
  static const std::vector<data::named_column>& encode(const data::batch& rows) { return rows.columns(); }
  static data::batch decode(std::vector<data::named_column> columns) {
    return data::batch(std::move(columns));
  }
};
