#pragma once

// The colours are from Okabe and Ito's palette, which was made for colour-blind readers, or tints of it.

#include <algorithm>
#include <array>

#include "scenes/scene.hpp"

namespace troupe::detail::dag {

inline constexpr auto paper = "#ffffff";
inline constexpr auto neutral_fill = "#f0f3f6";

struct mark_style {
  const char* sign;
  const char* line;
  const char* fill;
};

constexpr mark_style style_of(change mark) {
  if (mark == change::added) return {"+", "#0072b2", "#c4e4f7"};
  if (mark == change::removed) return {"−", "#d55e00", "#fde3d0"};
  return {"~", "#8a6d00", "#faf5b8"};
}

struct state_style {
  const char* name;
  const char* fill;
};

constexpr state_style style_of(progress state) {
  constexpr std::array<state_style, 5> styles{{{"waiting", neutral_fill},
                                               {"under way", "#fbdca0"},
                                               {"done", "#b5e6d3"},
                                               {"failed", "#f8c3b8"},
                                               {"did not run", paper}}};
  return styles.at(static_cast<std::size_t>(state));
}

/// Gives each node of the cluster a fill, unless there are too many to tell apart or the fills show a diff.
class node_colours {
public:
  explicit node_colours(const scene& drawn) {
    run_figures all;
    for (const box& each : drawn.boxes) {
      if (each.state) return;
      if (each.ran && each.ran->nodes.size() == 1) all.add_node(each.ran->nodes.front());
    }
    if (all.nodes.size() <= fills_.size() && drawn.compared_with.empty()) nodes_ = std::move(all.nodes);
  }

  const std::vector<std::string>& nodes() const { return nodes_; }
  const char* fill_for(const std::string& node) const {
    return fills_.at(std::ranges::find(nodes_, node) - nodes_.begin());
  }
  const char* fill_for(const box& drawn) const {
    if (drawn.state) return style_of(*drawn.state).fill;
    return drawn.ran && drawn.ran->nodes.size() == 1 && !nodes_.empty() ? fill_for(drawn.ran->nodes.front())
                                                                        : neutral_fill;
  }

private:
  static constexpr std::array fills_{"#c4e4f7", "#fbdca0", "#b5e6d3", "#efd0e1", "#faf5b8", "#d9d9d9"};

  std::vector<std::string> nodes_;
};

}  // namespace troupe::detail::dag
