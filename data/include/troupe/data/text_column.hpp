#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "troupe/tensor.hpp"

namespace troupe::data {

template <class Range>
concept text_range = std::ranges::input_range<Range> &&
                     std::convertible_to<std::ranges::range_reference_t<Range>, std::string_view>;

/// Rows of text, laid out as Arrow's `large_string`: a range of `std::string_view`. Copies share their bytes.
class text_column {
public:
  class builder;
  class iterator;

  text_column() : offsets_{tensor<std::int64_t>::zeros({1})} {}
  /// Row `i` is `bytes[offsets[i], offsets[i + 1])`. Throws `input_error` if the offsets do not fit.
  text_column(tensor<std::int64_t> offsets, detail::buffer bytes);

  template <text_range Rows = std::initializer_list<std::string_view>>
  static text_column from(const Rows& rows);

  std::size_t size() const { return offsets_.size() - 1; }
  bool empty() const { return size() == 0; }
  /// Valid while this column, or the batch that it came from, lives.
  std::string_view operator[](std::size_t row) const {
    return {bytes_.text().data() + offsets_[row],
            static_cast<std::size_t>(offsets_[row + 1] - offsets_[row])};
  }
  iterator begin() const;
  iterator end() const;

  /// Rows `[first, last)`, sharing their bytes.
  text_column slice(std::int64_t first, std::int64_t last) const;

  const tensor<std::int64_t>& offsets() const { return offsets_; }
  /// What `offsets` point into.
  std::string_view bytes() const { return bytes_.text(); }

  friend bool operator==(const text_column& a, const text_column& b);

private:
  friend detail::access;

  const detail::buffer& inside() const { return bytes_; }

  tensor<std::int64_t> offsets_;
  detail::buffer bytes_;
};

class text_column::builder {
public:
  void push_back(std::string_view row) {
    bytes_ += row;
    offsets_.push_back(static_cast<std::int64_t>(bytes_.size()));
  }

  std::size_t size() const { return offsets_.size() - 1; }
  text_column finish() &&;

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

template <>
struct troupe::codec<troupe::data::text_column> {
  struct encoded {
    tensor<std::int64_t> offsets;
    detail::buffer bytes;
  };

  /// Leaves out the bytes that a slice shares but does not use.
  static encoded encode(const data::text_column& text);
  static data::text_column decode(encoded text) { return {std::move(text.offsets), std::move(text.bytes)}; }
};
