#pragma once

// A graph that ran leaves two records with its job: its stages, and its latest run. Their keys are the
// prefixes below followed by a hash of the stages, whose version covers both.

#include <string_view>
#include <vector>

#include "troupe/detail/dag/history.hpp"

namespace troupe::detail::dag {

inline constexpr std::string_view graph_key_prefix = "graph/";
inline constexpr std::string_view run_key_prefix = "run/";

struct stored_stages {
  value record{};      ///< All that drawings need, on the heap and without payloads.
  std::string hash{};  ///< Leaves out the times of the passes.
};

stored_stages encode_stages(const history& stages);

/// Throws `input_error` for a record that is damaged or of a newer version.
history decode_stages(const value& record);

/// Encodes a run as figures for each vertex. A run can also be stored as an execution plan's timings.
value encode_figures(const std::vector<run_figures>& figures, bool is_live = false);

/// `run` holds figures or timings, or is `none` if no run has finished.
graph_record with_run(history stages, const value& run);

}  // namespace troupe::detail::dag
