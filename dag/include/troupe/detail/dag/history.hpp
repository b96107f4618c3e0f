#pragma once

// The one pass manager, and the stages that it leaves.

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "troupe/detail/dag/graph.hpp"
#include "troupe/report.hpp"

namespace troupe::detail::dag {

using graph_ptr = std::shared_ptr<const graph>;
using near_misses = std::vector<near_miss>;

struct graph_pass {
  std::string name{};
  /// Returns nothing if it changes nothing.
  std::function<std::optional<graph>(const graph&, near_misses&)> run{};
  std::string disabled_by{};
};

struct history {
  struct pass {
    pass_report report{};
    graph_ptr result{};  ///< The same as before it, unless it ran.
  };

  const graph_ptr& optimized() const { return passes.empty() ? built : passes.back().result; }
  /// The stage that is executed.
  const graph_ptr& last() const { return compiled ? compiled : optimized(); }
  optimization_report report() const;

  graph_ptr built{};
  std::vector<pass> passes{};
  graph_ptr compiled{};
};

/// Scopes and the environment name passes of both kinds, so these are known here too.
inline constexpr std::array<std::string_view, 4> dataset_passes{"push_down_limits", "push_down_columns",
                                                                "push_down_filters", "fuse_maps"};

/// Disables those that `names`, this thread's scopes or the environment ask to. Throws `input_error` for a
/// name that no pass has.
void apply_settings(std::vector<graph_pass>& passes, const std::vector<std::string>& names);

history run_passes(graph built, const std::vector<graph_pass>& passes = {});

/// All that there is to draw of a graph.
struct graph_record {
  history stages{};
  /// Of each vertex of the last stage, in its latest run. Empty if none has finished.
  std::vector<std::optional<run_figures>> run{};
  bool is_live = false;  ///< Those figures are of an application's traffic instead.
};

}  // namespace troupe::detail::dag
