#pragma once

// A scene is what one drawing shows: a stage of a graph, perhaps compared with another, cut down and
// collapsed. Unlike a graph it may have cycles and several roots.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/difference.hpp"
#include "troupe/detail/dag/history.hpp"

namespace troupe::detail::dag {

enum class fill_meaning : std::uint8_t { automatic, time, node, state };

struct box {
  vertex shown{};  ///< Without its edges and its payload.
  std::optional<run_figures> ran{};
  change mark = change::none;
  std::string former_detail{};              ///< The earlier detail, if it changed.
  std::optional<run_figures> ran_before{};  ///< The figures in the job compared with.
  std::vector<std::string> near_misses{};
  std::vector<std::string> repeats{};  ///< The names of the boxes collapsed into this box.
  std::size_t edges_cut = 0;           ///< Edges to boxes that are left out.
  bool is_critical = false;
  bool is_focus = false;
  std::int64_t count = 1;         ///< How many calls or nodes it stands for.
  std::int64_t count_before = 0;  ///< In the job compared with.
  std::vector<single_call> members{};
  bool is_single = false;   ///< It is one call of a job, and is named by its id.
  double times_median = 0;  ///< Set for an outlier, which its group counts too.
};

enum class arrow_kind : std::uint8_t {
  argument,
  callee,
  after,
  succession,  ///< From a removed box to the box that replaced it.
  nested,
  returned,
  started,
  outlier,  ///< From a group to one of its calls.
};

struct arrow {
  std::size_t from = 0;  ///< A position in `boxes`.
  std::size_t to = 0;
  arrow_kind kind = arrow_kind::argument;
  std::string label{};
  std::uint32_t position = 0;
  change mark = change::none;
  std::optional<std::uint64_t> bytes{};
  std::int64_t count = 1;
  bool is_critical = false;
};

struct scene {
  std::string title{};
  std::string stage{};
  bool is_live = false;
  bool is_job = false;
  bool is_expanded = false;  ///< It is not to be collapsed.
  fill_meaning fills = fill_meaning::automatic;
  std::int64_t elapsed_ns = 0;
  std::string compared_with{};        ///< A stage or a job, or empty.
  std::vector<pass_report> passes{};  ///< The passes relevant to this scene.
  std::vector<box> boxes{};
  std::vector<arrow> arrows{};
};

/// A graph with the figures of each vertex, or with no figures.
struct measured {
  const graph& shape;
  std::span<const std::optional<run_figures>> run{};
  const job_figures* job = nullptr;
};

/// Has a box for each vertex, in order.
scene scene_of(const measured& drawn);

/// The scene of `after` with its changes marked, plus the vertices removed since `before`.
scene comparison(const measured& before, const measured& after);

/// Marks the slowest chain of calls. The arrows between boxes that ran must be ordered by their heads.
void mark_critical_path(scene& drawn);

// A name also selects the box that replaced it. An unknown name throws `input_error`, listing valid names.
scene rooted_at(scene whole, std::string_view name);
scene around(scene whole, std::string_view name, int depth);

scene critical_part(scene whole);
/// Lets the readers of a Python DAG's whole input read from the input's own box.
scene without_whole_item(scene whole);

/// One side of a comparison: drops the boxes and arrows marked `unwanted`.
scene without(scene whole, change unwanted);

/// The calls of one function that were made on one line become one box, and its outliers get a box each.
scene collapsed(scene whole);

/// Whether a call took far longer than its group's median, and by enough to matter to the run.
bool is_outlier(std::int64_t duration_ns, std::int64_t median_ns, std::int64_t elapsed_ns);

}  // namespace troupe::detail::dag
