#pragma once

#include "data/batches/gather.hpp"
#include "troupe/data/options.hpp"
#include "troupe/detail/formats/arrow_module.hpp"

namespace troupe::detail::datasets {

std::vector<std::string> names_of(std::span<const data::sort_key> keys);
/// The row indices in stable sorted order.
std::vector<row_index> sort_order(const data::batch& rows, std::span<const data::sort_key> keys);
/// For each row, the number of sorted `boundaries` that are less than or equal to it.
std::vector<std::uint8_t> ranges_of(const data::batch& rows, const data::batch& boundaries,
                                    std::span<const data::sort_key> keys);

/// Without keys, all rows are one group.
formats::row_groups groups_of(const data::batch& rows, const std::vector<std::string>& keys);
std::span<const row_index> ids_in(const formats::array& ids);

/// The rows of each group, in their order.
struct group_members {
  /// Rows that `is_left_out` belong to none.
  explicit group_members(const formats::row_groups& groups, const std::vector<bool>& is_left_out = {});

  std::span<const row_index> operator[](std::size_t group) const {
    return {rows.data() + starts[group], rows.data() + starts[group + 1]};
  }

  std::vector<row_index> starts;
  std::vector<row_index> rows;
};

}  // namespace troupe::detail::datasets
