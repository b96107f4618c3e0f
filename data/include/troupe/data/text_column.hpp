#pragma once

#include <cstdint>
#include <iterator>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/detail/access.hpp"
#include "troupe/detail/formats/array.hpp"

namespace troupe::data {

template <class Range>
concept text_range = std::ranges::input_range<Range> &&
                     std::convertible_to<std::ranges::range_reference_t<Range>, std::string_view>;

/// Rows of text or of bytes: a range of `std::string_view`. Copies share their bytes.
class text_column {
public:
  class builder;
  class iterator;

  text_column() : text_column{detail::formats::typed("u")} {}
  /// Throws `input_error` unless it holds text or bytes.
  explicit text_column(detail::formats::array rows);

  template <text_range Rows = std::initializer_list<std::string_view>>
  static text_column from(const Rows& rows);

  std::size_t size() const { return rows_.length; }
  bool empty() const { return size() == 0; }
  /// Valid while this column, or the batch that it came from, lives.
  std::string_view operator[](std::size_t row) const {
    const char* const bytes = rows_.buffers.back().text().data();
    return {bytes + starts_[static_cast<std::int64_t>(row)],
            bytes + starts_[static_cast<std::int64_t>(row + 1)]};
  }
  iterator begin() const;
  iterator end() const;

  friend bool operator==(const text_column& a, const text_column& b);

private:
  friend detail::access;
  const detail::formats::array& inside() const { return rows_; }

  detail::formats::array rows_;
  detail::formats::row_starts starts_{rows_};
};

class text_column::builder {
public:
  void push_back(std::string_view row) {
    bytes_ += row;
    offsets_.push_back(static_cast<std::int64_t>(bytes_.size()));
  }

  /// The type is `string`, or `binary` if it `is_binary`.
  text_column finish(bool is_binary = false) &&;

private:
  std::vector<std::int64_t> offsets_{0};
  std::string bytes_;
};

class text_column::iterator {
public:
  using iterator_category = std::forward_iterator_tag;
  using value_type = std::string_view;
  using reference = std::string_view;
  using difference_type = std::ptrdiff_t;

  iterator() = default;
  iterator(const text_column* column, std::size_t row) : column_{column}, row_{row} {}

  std::string_view operator*() const { return (*column_)[row_]; }
  iterator& operator++() {
    ++row_;
    return *this;
  }
  iterator operator++(int) { return {column_, row_++}; }
  friend bool operator==(const iterator&, const iterator&) = default;

private:
  const text_column* column_ = nullptr;
  std::size_t row_ = 0;
};

inline text_column::iterator text_column::begin() const {
  return {this, 0};
}

inline text_column::iterator text_column::end() const {
  return {this, size()};
}

template <text_range Rows>
text_column text_column::from(const Rows& rows) {
  builder built;
  for (const auto& row : rows) built.push_back(row);
  return std::move(built).finish();
}

}  // namespace troupe::data
