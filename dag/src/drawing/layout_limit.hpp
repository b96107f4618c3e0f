#pragma once

#include <cstddef>

#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

/// A layout cannot be interrupted, and its time grows faster than its size.
inline constexpr std::size_t layout_size_max = 5'000;

/// The vertices, plus one for each row that each edge crosses: Graphviz places a hidden node there.
std::size_t layout_size(const graph& drawn);

inline bool can_lay_out(const graph& drawn) {
  return layout_size(drawn) <= layout_size_max;
}

}  // namespace troupe::detail::dag
