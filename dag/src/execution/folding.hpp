#pragma once

#include <vector>

#include "binding/constants.hpp"
#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

/// Whether a run may use the actors and the folded results that other runs have.
enum class sharing : bool { isolated, shared };

/// Starts the calls behind the folded constants of `dag`, unless a result is cached and has not failed.
/// Returns each vertex's result, perhaps pending, or null for a vertex that is not a folded constant.
std::vector<object> evaluate_folded(const graph& dag, sharing state, constant_store& constants);

}  // namespace troupe::detail::dag
