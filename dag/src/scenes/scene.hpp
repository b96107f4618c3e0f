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

enum class progress : std::uint8_t { waiting, under_way, done, failed, skipped };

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
  std::optional<progress> state{};
};

enum class arrow_kind : std::uint8_t {
  argument,
  callee,
  after,
  succession,  ///< From a removed box to the box that replaced it.
};

struct arrow {
  std::size_t from = 0;  ///< A position in `boxes`.
  std::size_t to = 0;
  arrow_kind kind = arrow_kind::argument;
  std::string label{};
  std::uint32_t position = 0;
  change mark = change::none;
  std::optional<std::uint64_t> bytes{};
  std::size_t count = 1;
  bool is_critical = false;
};

struct scene {
  std::string title{};
  std::string stage{};
  bool is_live = false;
  std::string compared_with{};        ///< A stage or a job, or empty.
  std::vector<pass_report> passes{};  ///< The passes relevant to this scene.
  std::vector<box> boxes{};
  std::vector<arrow> arrows{};
};

/// A graph with the figures of each vertex, or with no figures.
struct measured {
  const graph& shape;
  std::span<const std::optional<run_figures>> run{};
};

/// Has a box for each vertex, in order.
scene scene_of(const measured& drawn);

/// The scene of `after` with its changes marked, plus the vertices removed since `before`.
scene comparison(const measured& before, const measured& after);

/// Marks the slowest chain of calls. The arrows between boxes that ran must be ordered by their heads.
void mark_critical_path(scene& drawn);

/// Gives each call its state. The arrows must be in the order of their heads.
void mark_states(scene& drawn, bool is_running);

// A name also selects the box that replaced it. An unknown name throws `input_error`, listing valid names.
scene rooted_at(scene whole, std::string_view name);
scene around(scene whole, std::string_view name, int depth);

/// One side of a comparison: drops the boxes and arrows marked `unwanted`.
scene without(scene whole, change unwanted);

/// Many calls of one function that were bound on one line, as in a loop, become one box.
scene collapsed(scene whole);

}  // namespace troupe::detail::dag
