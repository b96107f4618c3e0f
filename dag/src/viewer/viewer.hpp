#pragma once

#include <string>

#include "troupe/detail/dag/render.hpp"

namespace troupe::detail::dag {

/// One HTML page with every stage, which opens at the one that the options name. It loads nothing else.
std::string write_viewer(const graph_record& drawn, const drawing_options& options, const baseline* against);

}  // namespace troupe::detail::dag
