#pragma once

#include "drawing/graphviz.hpp"
#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

/// One shape for each vertex and one arrow for each edge. Whatever a colour says is also said in words.
figure styled(const graph& drawn);

}  // namespace troupe::detail::dag
