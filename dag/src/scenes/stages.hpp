#pragma once

#include <string>
#include <vector>

#include "scenes/scene.hpp"
#include "troupe/detail/dag/render.hpp"

namespace troupe::detail::dag {

/// In order, from `built` to `executed`.
std::vector<std::string> stage_names(const graph_record& drawn);

/// The scene that the options ask for, not collapsed. The default stage is `built`, or `optimized` in a diff.
scene compose(const graph_record& drawn, const drawing_options& options, const baseline* against = nullptr);

}  // namespace troupe::detail::dag
