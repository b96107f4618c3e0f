#pragma once

// A loop returns a graph at every turn, so these leave out field names and whatever has its default.

#include "troupe/detail/execution_plan.hpp"

namespace troupe::detail {

value encode_graph(const returned_graph& graph);
returned_graph decode_graph(const value& encoded);

}  // namespace troupe::detail
