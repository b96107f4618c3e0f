#pragma once

// The colours are from Okabe and Ito's palette, which was made for colour-blind readers, or tints of it.

#include <algorithm>
#include <array>

#include "drawing/label.hpp"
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

constexpr state_style style_of(call_state state) {
  constexpr std::array<state_style, 7> styles{{{"done", "#b5e6d3"},
                                               {"failed", "#f8c3b8"},
                                               {"cancelled", "#d9d9d9"},
                                               {"not run", paper},
                                               {"waiting", neutral_fill},
                                               {"running", "#fbdca0"},
                                               {"interrupted", "#efd0e1"}}};
  return styles.at(static_cast<std::size_t>(state));
}

/// None for what is not a call or an operator, unless it has gone wrong.
std::optional<call_state> state_of(const box& drawn);

/// Chooses the fill of each box. In a comparison the fills show the changes instead.
class box_fills {
public:
  explicit box_fills(const scene& drawn);

  bool show_states() const { return meaning_ == fill_meaning::state; }
  const char* fill_for(const box& drawn) const;
  const std::vector<label::swatch>& legend() const { return legend_; }

private:
  bool choose_times(const scene& drawn);
  void choose_nodes(const scene& drawn);

  fill_meaning meaning_;
  std::int64_t longest_ns_ = 0;
  std::vector<std::string> nodes_;
  std::vector<label::swatch> legend_;
};

}  // namespace troupe::detail::dag
