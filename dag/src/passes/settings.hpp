#pragma once

#include <string>
#include <vector>

#include "passes/passes.hpp"
#include "troupe/optimize_options.hpp"

namespace troupe::detail::dag {

/// All the passes, in order, as `options`, this thread's scopes and the environment set them. Throws
/// `input_error` as `optimize_scope` does.
std::vector<graph_pass> passes_for(const optimize_options& options,
                                   destination goal = destination::scheduled);

/// Identifies the settings of the scopes and the environment. Cheap enough to call for every execution.
std::string ambient_settings_key();

}  // namespace troupe::detail::dag
