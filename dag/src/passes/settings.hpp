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

/// Leaves out the pass `cache` unless the graph has cached steps. That looks them up only with `inputs`.
history run_dag_passes(graph built, std::vector<graph_pass> passes,
                       std::optional<std::span<const argument>> inputs = {});

/// Whether the graph has cached steps, and the pass `cache` is enabled.
bool uses_cache(const history& stages);

/// Whether a scope of this thread adds a pass.
bool has_user_passes();

/// Identifies the settings of the scopes and the environment. Cheap enough to call for every execution.
std::string ambient_settings_key();

}  // namespace troupe::detail::dag
