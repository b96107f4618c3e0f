#pragma once

#include <cstddef>

#include "execution/folding.hpp"
#include "troupe/detail/routine.hpp"

namespace troupe::detail::dag {

struct lowered {
  /// Has a step for each vertex that is a call, in their order.
  routine steps{};
  std::vector<std::vector<std::string>> step_names{};  ///< Of a fused one, those of its parts.
  /// For each output, its result if all executions share one, as for a constant. The others are null here,
  /// and are the routine's outputs.
  std::vector<object> fixed_outputs{};
  std::vector<object> folded{};  ///< The results of its folded constants, perhaps pending.
};

/// Starts the graph's actors and folded calls, and moves its large constants to the store.
lowered lower(const graph& dag, std::size_t input_count, sharing state);

/// The result of each output, from those of a run of the routine.
std::vector<object> all_outputs(const std::vector<object>& fixed, std::vector<object> computed);

}  // namespace troupe::detail::dag
