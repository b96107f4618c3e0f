#pragma once

#include <string>

#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

/// The format is described in docs/dags.md.
std::string write_json(const graph& drawn);

}  // namespace troupe::detail::dag
