#pragma once

#include <set>

#include "plans/plan.hpp"

namespace troupe::detail::datasets {

/// Nothing stands for all. A set may have names that are no columns there.
using column_need = std::optional<std::set<std::string>>;

/// For each vertex of a plan whose maps are not fused, the columns of its result that anything reads.
std::vector<column_need> column_needs(const dag::graph& plan);

}  // namespace troupe::detail::datasets
