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

/// A row for each group: its keys, and what is known of each result so far.
data::batch partial_aggregates(const data::batch& rows, const grouping& groups);

/// From all the partial rows of some groups.
data::batch final_aggregates(const data::batch& partial, const grouping& groups);

}  // namespace troupe::detail::datasets
