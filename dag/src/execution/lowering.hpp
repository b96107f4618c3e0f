#pragma once

#include <cstddef>

#include "troupe/detail/dag/graph.hpp"
#include "troupe/detail/routine.hpp"

namespace troupe::detail::dag {

struct lowered {
  /// Has a step for each vertex that is a call, in their order. Its one output is the root's value.
  routine steps{};
  /// The root, if it is an actor. Its value is then its handle, and the routine has no output.
  object root_actor{};
};

/// Starts the graph's actors that are not running yet, and moves its large constants to the store.
lowered lower(const graph& dag, std::size_t input_count);

}  // namespace troupe::detail::dag
