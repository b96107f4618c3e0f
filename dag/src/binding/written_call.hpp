#pragma once

// The details of a DAG's vertices, which read like the code that bound them.

#include <string>
#include <vector>

#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

std::string written_value(const argument& fixed);

/// Gives each call and actor a detail such as `add(x, 4)`, which also shows the order of the edges.
void write_calls(graph& whole);

/// Such as `matmul × 50, mean`.
std::string written_sequence(const std::vector<std::string>& functions);

}  // namespace troupe::detail::dag
