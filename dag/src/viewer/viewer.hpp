#pragma once

#include <string>

#include "troupe/detail/dag/render.hpp"

namespace troupe::detail::dag {

/// A self-contained HTML page with every stage, which opens at the stage that the options name.
std::string write_viewer(const graph_record& drawn, const drawing_options& options, const baseline* against);

}  // namespace troupe::detail::dag
