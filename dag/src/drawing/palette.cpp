#include "drawing/palette.hpp"

#include "drawing/words.hpp"

namespace troupe::detail::dag {
namespace {

constexpr std::array node_fills{"#c4e4f7", "#fbdca0", "#b5e6d3", "#efd0e1", "#faf5b8", "#d9d9d9"};
/// Each is for times down to a quarter of the one before.
constexpr std::array time_fills{"#f59b57", "#fbc690", "#fde6c8", "#fdf8ef"};

/// A typical call's time, or all that an operator took. It is 0 if the box has no time.
std::int64_t time_of(const box& drawn) {
  if (!drawn.ran || (!is_call(drawn.shown.kind) && drawn.shown.kind != vertex_kind::dataset_operator))
    return 0;
  return drawn.ran->median_ns > 0 ? drawn.ran->median_ns : drawn.ran->duration_ns;
}

}  // namespace

std::optional<call_state> state_of(const box& drawn) {
  const std::optional<call_state> state = drawn.ran ? drawn.ran->overall_state() : std::nullopt;
  const bool runs = is_call(drawn.shown.kind) || drawn.shown.kind == vertex_kind::dataset_operator;
  return runs || state != call_state::succeeded ? state : std::nullopt;
}

box_fills::box_fills(const scene& drawn)
    : meaning_{drawn.compared_with.empty() ? drawn.fills : fill_meaning::node} {
  if (!drawn.compared_with.empty()) return;
  if (meaning_ == fill_meaning::state) {
    using enum call_state;
    for (const call_state state : {waiting, running, succeeded, failed, cancelled, interrupted}) {
      if (std::ranges::count(drawn.boxes, state, state_of) > 0)
        legend_.push_back({style_of(state).name, style_of(state).fill});
    }
  } else if (meaning_ != fill_meaning::node && choose_times(drawn)) {
    meaning_ = fill_meaning::time;
  } else {
    meaning_ = fill_meaning::node;
    choose_nodes(drawn);
  }
}

bool box_fills::choose_times(const scene& drawn) {
  std::int64_t shortest_ns = INT64_MAX;
  for (const box& each : drawn.boxes) {
    if (time_of(each) > 0) shortest_ns = std::min(shortest_ns, time_of(each));
    longest_ns_ = std::max(longest_ns_, time_of(each));
  }
  // Below a millisecond, times differ by chance.
  const bool do_differ = longest_ns_ / 4 >= shortest_ns && longest_ns_ >= 1'000'000;
  if (longest_ns_ == 0 || (meaning_ == fill_meaning::automatic && !do_differ)) return false;
  for (std::int64_t bound = longest_ns_; const char* const fill : time_fills) {
    legend_.insert(legend_.begin(), {"up to " + duration_text(bound), fill});
    bound /= 4;
  }
  return true;
}

void box_fills::choose_nodes(const scene& drawn) {
  run_figures all;
  for (const box& each : drawn.boxes) {
    if (each.ran && each.ran->nodes.size() == 1) all.add_node(each.ran->nodes.front());
  }
  if (all.nodes.size() <= node_fills.size()) nodes_ = std::move(all.nodes);
  for (const std::string& node : nodes_) legend_.push_back({"node " + node, node_fills.at(legend_.size())});
}

const char* box_fills::fill_for(const box& drawn) const {
  if (meaning_ == fill_meaning::state) {
    const std::optional<call_state> state = state_of(drawn);
    return state ? style_of(*state).fill : neutral_fill;
  }
  if (meaning_ == fill_meaning::time) {
    if (time_of(drawn) == 0) return neutral_fill;
    std::size_t level = 0;
    for (std::int64_t bound = longest_ns_ / 4; time_of(drawn) <= bound && level + 1 < time_fills.size();
         bound /= 4)
      ++level;
    return time_fills.at(level);
  }
  if (!drawn.ran || drawn.ran->nodes.size() != 1 || nodes_.empty()) return neutral_fill;
  return node_fills.at(std::ranges::find(nodes_, drawn.ran->nodes.front()) - nodes_.begin());
}

}  // namespace troupe::detail::dag
