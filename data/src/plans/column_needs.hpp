#pragma once

#include <set>

#include "plans/plan.hpp"

namespace troupe::detail::datasets {

/// Unset means all columns. The set may include names that the vertex's result lacks.
using column_need = std::optional<std::set<std::string>>;

/// For each vertex of a plan whose maps are not fused, the columns of its result that anything reads.
std::vector<column_need> column_needs(const dag::graph& plan);

}  // namespace troupe::detail::datasets
