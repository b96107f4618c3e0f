#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

enum class change : std::uint8_t { none, added, removed, changed };

/// How two graphs differ. A vertex is in both if its name, kind and function are.
struct difference {
  struct fate {
    change what = change::removed;
    /// The same vertex in the later graph, or the one that took over from a removed one.
    std::optional<vertex_index> successor{};
  };

  difference(const graph& before, const graph& after);

  std::vector<fate> of_before;
  std::vector<std::optional<vertex_index>> predecessors;  ///< Of each later vertex, unless it was added.
};

}  // namespace troupe::detail::dag
