#include "batches/ordering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>

#include "batches/dtypes.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;
constexpr std::uint64_t last_rank = UINT64_MAX;

template <class T>
std::uint64_t rank_of(T number, std::uint64_t flip) {
  if constexpr (std::floating_point<T>) {
    if (std::isnan(number)) return last_rank;
    const auto bits = std::bit_cast<std::uint64_t>(number + 0.0);  // The sum turns -0 into 0.
    return (bits & sign_bit ? ~bits : bits | sign_bit) ^ flip;
  } else if constexpr (std::signed_integral<T>) {
    return static_cast<std::uint64_t>(std::int64_t{number}) ^ sign_bit ^ flip;
  } else {
    return number ^ flip;
  }
}

std::uint64_t rank_of(std::string_view text, std::uint64_t flip) {
  std::uint64_t prefix = 0;
  for (std::size_t i = 0; i < sizeof prefix; ++i)
    prefix = prefix << 8 | (i < text.size() ? static_cast<unsigned char>(text[i]) : 0);
  return prefix ^ flip;
}

}  // namespace

row_keys::row_keys(const data::batch& rows, std::span<const data::sort_key> keys)
    : rows_{indexable(rows.rows())} {
  for (const data::sort_key& wanted : keys) {
    const data::any_column& column = rows[wanted.column];
    key& made = keys_.emplace_back(key{{}, column.nulls(), {}, wanted.is_descending});
    made.ranks.reserve(rows_);
    const auto rank_all = [&](const auto& values) {
      for (const auto each : values)
        made.ranks.push_back(rank_of(each, wanted.is_descending ? last_rank : 0));
    };
    const auto* numbers = std::get_if<any_tensor>(&column.values());
    if (const auto* text = std::get_if<data::text_column>(&column.values())) {
      rank_all(made.text.emplace(*text));
    } else if (numbers && elements_per_row(*numbers) == 1) {
      with_elements(*numbers, rank_all);
    } else {
      throw input_error{fmt::format("column '{}' holds {}, and only single numbers and text have an order",
                                    wanted.column, column.type())};
    }
    for (row_index row = 0; made.nulls.may_have_any() && row < rows_; ++row) {
      if (made.nulls[row]) made.ranks[row] = last_rank;
    }
  }
}

std::strong_ordering row_keys::compare(row_index row, const row_keys& other, row_index other_row) const {
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const key& a = keys_[i];
    const key& b = other.keys_[i];
    if (const auto order = a.ranks[row] <=> b.ranks[other_row]; std::is_neq(order)) return order;
    if (const auto order = a.nulls[row] <=> b.nulls[other_row]; std::is_neq(order)) return order;
    if (!a.text || a.nulls[row]) continue;
    const auto order =
        a.is_descending ? (*b.text)[other_row] <=> (*a.text)[row] : (*a.text)[row] <=> (*b.text)[other_row];
    if (std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

std::vector<row_index> row_keys::order() const {
  // The first rank decides most comparisons, so it travels with the row.
  std::vector<std::pair<std::uint64_t, row_index>> entries(rows_);
  for (row_index row = 0; row < rows_; ++row) entries[row] = {keys_.empty() ? 0 : keys_[0].ranks[row], row};
  boost::sort::pdqsort(entries.begin(), entries.end(), [&](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    const auto order = compare(a.second, *this, b.second);
    return std::is_eq(order) ? a.second < b.second : std::is_lt(order);
  });
  std::vector<row_index> rows(rows_);
  std::ranges::transform(entries, rows.begin(), [](const auto& entry) { return entry.second; });
  return rows;
}

}  // namespace troupe::detail::datasets
