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

/// Runs a user's aggregate, given by its place among the results, on the rows of one group. It gives one
/// cell.
using group_function = function_ref<data::batch(std::size_t, data::batch)>;

// Both give a row for each group, in the order of the keys.

/// Its keys, and what is known of each result so far.
data::batch partial_aggregates(const data::batch& rows, const grouping& groups, group_function own);
/// From all the partial rows of some groups.
data::batch final_aggregates(const data::batch& partial, const grouping& groups, group_function own);

}  // namespace troupe::detail::datasets
