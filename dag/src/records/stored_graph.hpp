#pragma once

// A graph that ran leaves two records with its job: its description, and its latest run. Their keys are the
// prefixes below followed by a hash of the description, whose version covers both.

#include <string_view>
#include <vector>

#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

inline constexpr std::string_view graph_key_prefix = "graph/";
inline constexpr std::string_view run_key_prefix = "run/";

/// All that drawings need, on the heap and without payloads.
value encode_graph(const graph& built);

/// Throws `input_error` for a record that is damaged or of a newer version.
graph decode_graph(const value& record);

/// A run as figures for each vertex. The other form of a run is a routine's timings.
value encode_figures(const std::vector<run_figures>& figures);

/// `built` with the figures of `run`, which is in either form, or `none` if no run has finished.
graph executed_stage(graph built, const value& run);

}  // namespace troupe::detail::dag
