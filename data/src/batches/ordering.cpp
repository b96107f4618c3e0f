#include "batches/ordering.hpp"

#include <numeric>

#include "batches/tables.hpp"

namespace troupe::detail::datasets {

std::vector<std::string> names_of(std::span<const data::sort_key> keys) {
  std::vector<std::string> names(keys.size());
  std::ranges::transform(keys, names.begin(), &data::sort_key::column);
  return names;
}

std::span<const row_index> ids_in(const formats::array& ids) {
  return {ids.values<row_index>(), static_cast<std::size_t>(ids.length)};
}

std::vector<row_index> sort_order(const data::batch& rows, std::span<const data::sort_key> keys) {
  std::vector<bool> is_descending;
  for (const data::sort_key& key : keys) is_descending.push_back(key.is_descending);
  indexable(rows.rows());
  const formats::array order =
      use_arrow().relations.sort_order(table_in(rows.select(names_of(keys)), "be a key"), is_descending);
  return {ids_in(order).begin(), ids_in(order).end()};
}

std::vector<std::uint8_t> ranges_of(const data::batch& rows, const data::batch& boundaries,
                                    std::span<const data::sort_key> keys) {
  std::vector<std::uint8_t> ranges(rows.rows());
  std::uint8_t passed = 0;
  for (const row_index row : sort_order(concatenate({boundaries, rows.select(names_of(keys))}), keys)) {
    if (row < boundaries.rows()) {
      ++passed;
    } else {
      ranges[row - boundaries.rows()] = passed;
    }
  }
  return ranges;
}

formats::row_groups groups_of(const data::batch& rows, const std::vector<std::string>& keys) {
  if (!keys.empty()) return use_arrow().relations.group(table_in(rows.select(keys), "be a key"));
  return {inside_of(data::any_column{tensor<row_index>::zeros({rows.rows()})}),
          std::min<std::int64_t>(rows.rows(), 1)};
}

group_members::group_members(const formats::row_groups& groups, const std::vector<bool>& is_left_out)
    : starts(groups.count + 2) {
  const std::span<const row_index> ids = ids_in(groups.ids);
  const auto is_member = [&](row_index row) { return is_left_out.empty() || !is_left_out[row]; };
  for (row_index row = 0; row < ids.size(); ++row) starts[ids[row] + 2] += is_member(row);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  rows.resize(starts.back());
  for (row_index row = 0; row < ids.size(); ++row) {
    if (is_member(row)) rows[starts[ids[row] + 1]++] = row;
  }
}

}  // namespace troupe::detail::datasets
