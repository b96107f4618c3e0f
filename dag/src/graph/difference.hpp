#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

enum class change : std::uint8_t { none, added, removed, changed };

/// How two graphs differ. Two vertices match if they have the same name, kind and function.
struct difference {
  struct change_record {
    change what = change::removed;
    /// The same vertex in the later graph, or the vertex that replaced it.
    std::optional<vertex_index> successor{};
  };

  difference(const graph& before, const graph& after);

  std::vector<change_record> of_before;
  std::vector<std::optional<vertex_index>> predecessors;  ///< For each later vertex; unset if it was added.
};

}  // namespace troupe::detail::dag
