#include "troupe/data/column.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "batches/dtypes.hpp"
#include "troupe/errors.hpp"

namespace troupe::data {

using detail::datasets::overloaded;

namespace {

constexpr std::int64_t offset_bytes = sizeof(std::int64_t);

bool same_values(const any_column& a, const any_column& b) {
  const auto same_bytes = [](const detail::loose_value& x, const detail::loose_value& y) {
    return x.joined().bytes == y.joined().bytes;
  };
  return std::visit(
      overloaded{[&](const list_column& lists) {
                   const auto& other = std::get<list_column>(b.values());
                   for (std::size_t row = 0; row < lists.size(); ++row) {
                     if (lists[row] != other[row]) return false;
                   }
                   return true;
                 },
                 [&](const value_column& whole) {
                   return std::ranges::equal(detail::inside_of(whole),
                                             detail::inside_of(std::get<value_column>(b.values())),
                                             same_bytes);
                 },
                 [&]<class Values>(const Values& plain) { return plain == std::get<Values>(b.values()); }},
      a.values());
}

}  // namespace

null_mask::null_mask(const std::vector<bool>& is_null) {
  if (std::ranges::find(is_null, true) == is_null.end()) return;
  validity_ = detail::buffer::allocate((is_null.size() + 7) / 8);
  const std::span<std::byte> bits = validity_.writable();
  std::ranges::fill(bits, std::byte{0});
  for (std::size_t row = 0; row < is_null.size(); ++row) {
    if (!is_null[row]) bits[row / 8] |= std::byte{1} << row % 8;
  }
}

list_column::list_column(tensor<std::int64_t> offsets, any_column items)
    : offsets_{std::move(offsets)}, items_{std::make_shared<any_column>(std::move(items))} {
  const auto all = offsets_.values();
  if (offsets_.shape().size() != 1 || all.empty() || all.front() < 0 || !std::ranges::is_sorted(all) ||
      all.back() > items_->rows()) {
    throw input_error{fmt::format(
        "the offsets of a list column must be one list that ascends from 0 to at most its {} items",
        items_->rows())};
  }
}

any_column list_column::operator[](std::size_t row) const {
  if (row >= size()) throw input_error{fmt::format("a list column of {} rows has no row {}", size(), row)};
  return items_->slice(offsets_[row], offsets_[row + 1]);
}

list_column list_column::slice(std::int64_t first, std::int64_t last) const {
  list_column part = *this;
  part.offsets_ = offsets_.slice(first, last + 1);
  return part;
}

any_column list_column::used_items() const {
  return items_->slice(offsets_[0], offsets_[size()]);
}

any_column::any_column(column_values values, null_mask nulls)
    : values_{std::move(values)}, nulls_{std::move(nulls)} {
  if (nulls_.may_have_any() && std::cmp_less(detail::inside_of(nulls_).size() * 8, rows()))
    throw input_error{fmt::format("a column has {} rows, but its null mask has fewer", rows())};
}

std::int64_t any_column::rows() const {
  return std::visit(
      overloaded{[](const any_tensor& numbers) { return numbers.shape().empty() ? -1 : numbers.shape()[0]; },
                 [](const auto& other) { return static_cast<std::int64_t>(other.size()); }},
      values_);
}

std::string any_column::type() const {
  const auto of_numbers = [](const any_tensor& numbers) {
    const auto shape = detail::datasets::row_shape(numbers);
    if (shape.empty()) return std::string{name_of(numbers.type())};
    return fmt::format("{}[{}]", name_of(numbers.type()), fmt::join(shape, ", "));
  };
  return std::visit(overloaded{of_numbers, [](const text_column&) { return std::string{"string"}; },
                               [](const list_column& lists) { return "list<" + lists.items().type() + ">"; },
                               [](const value_column&) { return std::string{"value"}; }},
                    values_);
}

std::int64_t any_column::bytes() const {
  return std::visit(
      overloaded{[](const any_tensor& numbers) -> std::int64_t { return std::ssize(numbers.bytes()); },
                 [&](const text_column& text) {
                   return rows() * offset_bytes + text.offsets()[text.size()] - text.offsets()[0];
                 },
                 [&](const list_column& lists) { return rows() * offset_bytes + lists.used_items().bytes(); },
                 [](const value_column& whole) {
                   std::int64_t total = 0;
                   for (const detail::loose_value& each : detail::inside_of(whole)) total += std::ssize(each);
                   return total;
                 }},
      values_);
}

any_column any_column::slice(std::int64_t first, std::int64_t last) const {
  if (first < 0 || first > last || last > rows())
    throw input_error{fmt::format("a column of {} rows has no rows [{}, {})", rows(), first, last)};
  any_column part{std::visit([&](const auto& all) { return column_values{all.slice(first, last)}; }, values_),
                  {}};
  if (nulls_.may_have_any()) {
    std::vector<bool> is_null(last - first);
    for (std::int64_t row = first; row < last; ++row) is_null[row - first] = nulls_[row];
    part.nulls_ = null_mask{is_null};
  }
  return part;
}

bool operator==(const any_column& a, const any_column& b) {
  if (a.rows() != b.rows() || a.type() != b.type()) return false;
  if (!a.nulls().may_have_any() && !b.nulls().may_have_any()) return same_values(a, b);
  for (std::int64_t row = 0; row < a.rows(); ++row) {
    if (a.nulls()[row] != b.nulls()[row]) return false;
    if (!a.nulls()[row] && !same_values(a.slice(row, row + 1), b.slice(row, row + 1))) return false;
  }
  return true;
}

}  // namespace troupe::data

const troupe::any_tensor& troupe::detail::datasets::numbers_in(const data::any_column& column) {
  const auto* numbers = std::get_if<any_tensor>(&column.values());
  if (!numbers) throw input_error{fmt::format("expected numbers, found {}", column.type())};
  return *numbers;
}
