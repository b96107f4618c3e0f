#pragma once

// The pass manager of DAGs and datasets, and the graph after each pass.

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
  /// Returns nothing if the pass leaves the graph unchanged.
  std::function<std::optional<graph>(const graph&, near_misses&)> run{};
  std::string disabled_by{};
};

struct history {
  struct pass {
    pass_report report{};
    graph_ptr result{};  ///< The previous stage's graph, unless the pass changed it.
  };

  const graph_ptr& optimized() const { return passes.empty() ? built : passes.back().result; }
  const graph_ptr& last() const { return compiled ? compiled : optimized(); }
  optimization_report report() const;

  graph_ptr built{};
  std::vector<pass> passes{};
  graph_ptr compiled{};
};

/// Scopes and the environment can name dataset passes as well as DAG passes, so these names are valid too.
inline constexpr std::array<std::string_view, 4> dataset_passes{"push_down_limits", "push_down_columns",
                                                                "push_down_filters", "fuse_maps"};

/// Disables the passes named by `names`, thread scopes or the environment. Unknown names throw `input_error`.
void apply_settings(std::vector<graph_pass>& passes, const std::vector<std::string>& names);

history run_passes(graph built, const std::vector<graph_pass>& passes = {});

/// One of the calls that a box stands for.
struct single_call {
  std::string name{};
  std::string detail{};
  std::optional<run_figures> ran{};
  std::vector<std::string> inputs{};  ///< The names of the first few.
  bool is_critical = false;
};

/// What a job's graph has beyond a DAG's.
struct job_figures {
  struct of_vertex {
    std::int64_t count = 1;
    bool is_single = false;  ///< It is one call, and is named by its id.
    bool is_critical = false;
    std::vector<single_call> members{};  ///< Some of a group's calls, the slowest first.
  };
  struct of_edge {
    std::int64_t count = 1;
    std::uint64_t bytes = 0;
    bool is_critical = false;
  };

  std::int64_t elapsed_ns = 0;
  std::vector<of_vertex> vertices{};
  std::vector<of_edge> edges{};  ///< In the order of the vertices, and then of their inputs.
};

struct graph_record {
  history stages{};
  /// The latest run's figures for each vertex of the last stage. Empty if no run has finished.
  std::vector<std::optional<run_figures>> run{};
  bool is_live = false;              ///< `run` describes an application's live traffic, not one run.
  std::optional<job_figures> job{};  ///< Set for a job's graph, whose only stage is `executed`.
};

}  // namespace troupe::detail::dag
