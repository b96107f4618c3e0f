#pragma once

// Groups are aggregated in two steps, so that only a row for each group leaves a block.

#include <string>
#include <vector>

#include "troupe/data/batch.hpp"
#include "troupe/data/options.hpp"

namespace troupe::detail::datasets {

struct grouping {
  std::vector<data::sort_key> keys{};
  std::vector<data::aggregate> results{};
};

/// Runs the custom aggregate at that index of `results` on one group's rows, and returns one cell.
using group_function = function_ref<data::batch(std::size_t, data::batch)>;

/// A row for each group, sorted by key: the keys, and the partial state of each result.
data::batch partial_aggregates(const data::batch& rows, const grouping& groups, group_function own);
/// Merges partial rows into one for each group, sorted by key. It needs all of a group's partial rows.
data::batch final_aggregates(const data::batch& partial, const grouping& groups, group_function own);

}  // namespace troupe::detail::datasets
