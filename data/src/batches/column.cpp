#include "troupe/data/column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "troupe/detail/formats/arrow_module.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::data {

namespace formats = detail::formats;
using detail::buffer;
using detail::inside_of;
using formats::array;

namespace {

template <class Truths>
buffer packed_bits(const Truths& truths, bool flips) {
  std::vector<std::uint8_t> bits((truths.size() + 7) / 8);
  for (std::size_t i = 0; i < truths.size(); ++i) bits[i / 8] |= (truths[i] != flips) << i % 8;
  return formats::buffer_of(std::move(bits));
}

array array_of(const any_tensor& numbers) {
  array column = formats::typed(formats::format_of(numbers.type()));
  column.length = static_cast<std::int64_t>(numbers.size());
  column.buffers[1] =
      numbers.type() == dtype::boolean ? packed_bits(numbers.as<bool>(), false) : inside_of(numbers);
  const std::vector<std::int64_t>& shape = numbers.shape();
  for (std::size_t level = shape.size(); level > 1; --level) {
    column =
        formats::typed(fmt::format("+w:{}", shape[level - 1]), {formats::named(std::move(column), "item")});
    column.length = 1;
    for (const std::int64_t extent : std::span{shape}.first(level - 1)) column.length *= extent;
  }
  if (shape.empty()) column.length = -1;
  return column;
}

/// With offsets of 32 bits where those are enough, as Arrow prefers.
array with_offsets(array type, char large, std::span<const std::int64_t> offsets) {
  type.length = std::ssize(offsets) - 1;
  if (offsets.back() > INT32_MAX) type.format.back() = large;
  type.buffers[1] = offsets.back() > INT32_MAX
                        ? buffer::copy_of(std::as_bytes(offsets))
                        : formats::buffer_of(std::vector<std::int32_t>(offsets.begin(), offsets.end()));
  return type;
}

any_column checked_lists(const tensor<std::int64_t>& offsets, const any_column& items) {
  const auto all = offsets.values();
  if (items.whole_values()) throw input_error{"the items of a list cannot be whole values"};
  if (offsets.shape().size() != 1 || all.empty() || all.front() < 0 || !std::ranges::is_sorted(all) ||
      all.back() > items.rows())
    throw input_error{fmt::format(
        "the offsets of a list column must be one list that ascends from 0 to at most its {} items",
        items.rows())};
  return any_column{with_offsets(formats::typed("+l", {formats::named(inside_of(items), "item")}), 'L', all)};
}

/// Windows and blocks are cut by this size, so saved positions depend on it. A boolean counts as one byte,
/// and an offset or a null as eight.
std::int64_t bytes_in(const array& column) {
  using enum formats::layout::kind;
  const auto [what, width] = formats::layout_of(column.format);
  std::int64_t total = column.length * (what == fixed                          ? width
                                        : what == bits                         ? 1
                                        : what == fixed_list || what == record ? 0
                                                                               : 8);
  if (what == bytes) total += formats::row_starts{column}[column.length] - formats::row_starts{column}[0];
  if (what == other) {
    for (const buffer& each : column.buffers) total += std::ssize(each);
  }
  for (std::size_t i = 0; i < column.children.size(); ++i)
    total += bytes_in(what == record  ? field_of(column, i)
                      : what == other ? column.children[i]
                                      : items_of(column));
  return column.dictionary.empty() || column.length == 0 ? total
                                                         : total + bytes_in(column.dictionary.front());
}

/// The numbers at the bottom of fixed lists, unless a row that is not null has a null inside it.
std::optional<array> elements_of(const array& column) {
  array level = column;
  for (std::int64_t per_row = 1; !level.children.empty();) {
    per_row *= formats::layout_of(level.format).width;
    level = items_of(level);
    for (std::int64_t at = 0; level.may_have_nulls() && at < level.length; ++at) {
      if (level.is_null(at) && !column.is_null(at / per_row)) return std::nullopt;
    }
  }
  return level;
}

}  // namespace

struct any_column::state {
  array values;
  std::optional<value_column> whole{};
  // Cached, since callers may point into these for as long as the column lives.
  mutable std::once_flag is_decoded{};
  mutable std::optional<any_column> decoded{};
  mutable std::once_flag is_unpacked{};
  mutable buffer truths{};
};

null_mask::null_mask(const std::vector<bool>& is_null) {
  if (std::ranges::find(is_null, true) != is_null.end()) validity_ = packed_bits(is_null, true);
}

null_mask::null_mask(const array& column)
    : validity_{column.buffers.front()},
      first_{static_cast<std::size_t>(column.offset)},
      is_all_{column.format == "n"} {}

any_column::any_column(array values) : state_{new state{std::move(values)}} {}
any_column::any_column(const any_tensor& numbers) : any_column{array_of(numbers)} {}
any_column::any_column(const list_column& lists) : any_column{lists.lists_} {}
any_column::any_column(value_column whole)
    : state_{new state{formats::record_of({}, std::ssize(whole)), std::move(whole)}} {}

any_column::any_column(const any_column& values, const null_mask& nulls) : any_column{values} {
  if (!nulls.may_have_any() || inside().format == "n") return;
  if (!nulls.is_all_ && std::cmp_less(nulls.validity_.size() * 8, nulls.first_ + rows()))
    throw input_error{fmt::format("a column has {} rows, but its null mask has fewer", rows())};
  array masked = trimmed(inside());
  masked.buffers.front() = nulls.validity_;
  if (nulls.first_ > 0 || nulls.is_all_) {
    std::vector<bool> is_null(rows());
    for (std::size_t row = 0; row < is_null.size(); ++row) is_null[row] = nulls[row];
    masked.buffers.front() = packed_bits(is_null, true);
  }
  state_.reset(new state{std::move(masked), state_->whole});
}

const array& any_column::inside() const {
  return state_->values;
}

const value_column* any_column::whole_values() const {
  return state_->whole ? &*state_->whole : nullptr;
}

const any_column& any_column::plain() const {
  const array& values = inside();
  if (values.dictionary.empty() && (formats::layout_of(values.format).what != formats::layout::kind::other ||
                                    values.format.starts_with("+u")))
    return *this;
  std::call_once(state_->is_decoded,
                 [&] { state_->decoded.emplace(formats::use_arrow().columns.decoded(values)); });
  return *state_->decoded;
}

null_mask any_column::nulls() const {
  const array& values = inside();
  const bool has_inner_nulls =
      values.format == "+r" || (!values.dictionary.empty() && values.dictionary.front().may_have_nulls());
  return null_mask{has_inner_nulls ? plain().inside() : values};
}

std::optional<any_tensor> any_column::numbers() const {
  const array& values = plain().inside();
  std::optional<formats::tensor_type> type = tensor_type_of(values);
  const std::optional<array> nested = type && !values.children.empty() ? elements_of(values) : std::nullopt;
  if (!type || (!values.children.empty() && !nested)) return std::nullopt;
  const array& elements = nested ? *nested : values;
  type->row_shape.insert(type->row_shape.begin(), rows());
  if (type->element != dtype::boolean) {
    const std::size_t size = size_of(type->element);
    return any_tensor{type->element, std::move(type->row_shape),
                      elements.buffers[1].slice(elements.offset * size, elements.length * size)};
  }
  std::call_once(state_->is_unpacked, [&] {
    state_->truths = buffer::allocate(elements.length);
    for (std::int64_t at = elements.offset; std::byte & truth : state_->truths.writable()) {
      truth = elements.buffers[1].data()[at / 8] >> at % 8 & std::byte{1};
      ++at;
    }
  });
  return any_tensor{dtype::boolean, std::move(type->row_shape), state_->truths};
}

std::string any_column::type() const {
  return whole_values() ? "value" : type_name_of(inside());
}

std::int64_t any_column::bytes() const {
  if (!whole_values()) return bytes_in(inside());
  std::int64_t total = 0;
  for (const detail::zero_copy_value& each : inside_of(*whole_values())) total += std::ssize(each);
  return total;
}

any_column any_column::slice(std::int64_t first, std::int64_t last) const {
  if (first < 0 || first > last || last > rows())
    throw input_error{fmt::format("a column of {} rows has no rows [{}, {})", rows(), first, last)};
  any_column part = *this;
  part.state_.reset(
      new state{first == last ? type_of(inside()) : sliced(inside(), first, last),
                whole_values() ? std::optional{whole_values()->slice(first, last)} : std::nullopt});
  return part;
}

bool operator==(const any_column& a, const any_column& b) {
  if (a.rows() != b.rows() || a.type() != b.type()) return false;
  if (a.rows() == 0) return true;
  const auto bytes_of = [](const detail::zero_copy_value& each) { return each.joined().bytes; };
  return formats::use_arrow().columns.equal(a.inside(), b.inside()) &&
         (!a.whole_values() || std::ranges::equal(inside_of(*a.whole_values()), inside_of(*b.whole_values()),
                                                  {}, bytes_of, bytes_of));
}

text_column::text_column(array rows) : rows_{std::move(rows)} {
  const bool is_fixed = rows_.format.starts_with("w:");
  if (!is_fixed && formats::layout_of(rows_.format).what != formats::layout::kind::bytes)
    throw input_error{fmt::format("expected text, found {}", type_name_of(rows_))};
}

bool operator==(const text_column& a, const text_column& b) {
  return std::ranges::equal(a, b);
}

text_column text_column::builder::finish(bool is_binary) && {
  array rows = with_offsets(formats::typed(is_binary ? "z" : "u"), is_binary ? 'Z' : 'U', offsets_);
  rows.buffers[2] = formats::buffer_of(std::move(bytes_));
  return text_column{std::move(rows)};
}

list_column::list_column(const tensor<std::int64_t>& offsets, const any_column& items)
    : list_column{checked_lists(offsets, items)} {}

list_column::list_column(any_column lists)
    : lists_{std::move(lists)}, starts_{inside_of(lists_)}, items_{items_of(inside_of(lists_))} {}

any_column list_column::operator[](std::size_t row) const {
  if (row >= size()) throw input_error{fmt::format("a list column of {} rows has no row {}", size(), row)};
  return items_.slice(start(row), start(row + 1));
}

any_tensor list_column::numbers_in(std::size_t row) const {
  const any_column items = (*this)[row];
  std::optional<any_tensor> numbers = items.numbers();
  if (!numbers) throw input_error{fmt::format("expected numbers, found {}", items.type())};
  if (null_count(inside_of(items)) > 0)
    throw input_error{"the list has nulls, so read it into a std::vector of std::optional"};
  return std::move(*numbers);
}

}  // namespace troupe::data
