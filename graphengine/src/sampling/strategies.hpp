#pragma once

#include "troupe/errors.hpp"
#include "troupe/graph/sampling.hpp"
#include "troupe/graph/summary.hpp"

namespace troupe::graph::internal {

/// The most edges that a sample takes from one node.
inline constexpr std::int64_t count_max = 1 << 20;

inline void require_times_for(sampling strategy, const summary& graph) {
  if (strategy == sampling::last_n && !graph.temporal)
    throw input_error{"last_n needs a graph that has times"};
}

}  // namespace troupe::graph::internal
