#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "graph/choices.hpp"
#include "scenes/scene.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::dag {
namespace {

/// A part of a graph that has at most so many boxes is drawn without collapsing them.
constexpr std::size_t expanded_max = 40;

using neighbours = std::vector<std::vector<std::size_t>>;

/// Returns a list, since a comparison may have two boxes of one name.
std::vector<std::size_t> boxes_named(const scene& whole, std::string_view name) {
  std::vector<std::size_t> named;
  std::vector<std::size_t> successors;
  for (std::size_t index = 0; index < whole.boxes.size(); ++index) {
    const vertex& each = whole.boxes[index].shown;
    if (each.name == name) named.push_back(index);
    if (std::ranges::count(each.origins, name, &origin::name) > 0) successors.push_back(index);
  }
  if (!named.empty() || !successors.empty()) return named.empty() ? successors : named;
  std::vector<std::string> names(whole.boxes.size());
  std::ranges::transform(whole.boxes, names.begin(), [](const box& each) { return each.shown.name; });
  throw input_error{
      fmt::format("the {} stage has no node '{}'; its nodes are {}", whole.stage, name, list_choices(names))};
}

std::vector<bool> within(const neighbours& next_to, std::vector<std::size_t> ring, int depth) {
  std::vector<bool> is_reached(next_to.size());
  for (const std::size_t each : ring) is_reached[each] = true;
  for (; depth > 0 && !ring.empty(); --depth) {
    for (const std::size_t inner : std::exchange(ring, {})) {
      for (const std::size_t outer : next_to[inner]) {
        if (!is_reached[outer]) ring.push_back(outer);
        is_reached[outer] = true;
      }
    }
  }
  return is_reached;
}

scene only(scene whole, const std::vector<bool>& is_wanted) {
  std::vector<std::size_t> moved_to(is_wanted.size());
  for (std::size_t index = 0; box & each : std::exchange(whole.boxes, {})) {
    moved_to[index] = whole.boxes.size();
    if (is_wanted[index++]) whole.boxes.push_back(std::move(each));
  }
  std::erase_if(whole.arrows,
                [&](const arrow& each) { return !is_wanted[each.from] || !is_wanted[each.to]; });
  for (arrow& each : whole.arrows) {
    each.from = moved_to[each.from];
    each.to = moved_to[each.to];
  }
  return whole;
}

}  // namespace

scene rooted_at(scene whole, std::string_view name) {
  neighbours sources(whole.boxes.size());
  for (const arrow& each : whole.arrows) sources[each.to].push_back(each.from);
  const std::vector<bool> is_wanted =
      within(sources, boxes_named(whole, name), std::numeric_limits<int>::max());
  whole.title = name;
  return only(std::move(whole), is_wanted);
}

scene around(scene whole, std::string_view name, int depth) {
  if (depth < 0) throw input_error{fmt::format("the depth must be 0 or more, not {}", depth)};
  neighbours next_to(whole.boxes.size());
  for (const arrow& each : whole.arrows) {
    if (each.kind == arrow_kind::succession) {
      // Follow this arrow one way only: thousands of unrelated boxes may share a successor.
      next_to[each.from].push_back(each.to);
    } else {
      next_to[each.to].push_back(each.from);
      next_to[each.from].push_back(each.to);
    }
  }
  const std::vector<std::size_t> centres = boxes_named(whole, name);
  const std::vector<bool> is_wanted = within(next_to, centres, depth);
  for (const std::size_t each : centres) whole.boxes[each].is_focus = true;
  for (const arrow& each : whole.arrows) {
    if (is_wanted[each.from] != is_wanted[each.to])
      ++whole.boxes[is_wanted[each.from] ? each.from : each.to].edges_cut;
  }
  whole.title = fmt::format("around {} in {}", name, whole.title);
  whole.is_expanded |= std::cmp_less_equal(std::ranges::count(is_wanted, true), expanded_max);
  return only(std::move(whole), is_wanted);
}

scene without_whole_item(scene whole) {
  const auto is_whole = [&](std::size_t index) {
    const vertex& shown = whole.boxes[index].shown;
    return shown.kind == vertex_kind::item && shown.name == whole_input_name;
  };
  const auto into = std::ranges::find_if(whole.arrows, is_whole, &arrow::to);
  if (into == whole.arrows.end()) return whole;
  const auto [input, item] = std::pair{into->from, into->to};
  for (arrow& each : whole.arrows) each.from = each.from == item ? input : each.from;
  std::vector<bool> is_wanted(whole.boxes.size(), true);
  is_wanted[item] = false;
  return only(std::move(whole), is_wanted);
}

scene critical_part(scene whole) {
  std::vector<bool> is_wanted(whole.boxes.size());
  std::transform(whole.boxes.begin(), whole.boxes.end(), is_wanted.begin(),
                 [](const box& each) { return each.is_critical; });
  if (std::ranges::count(is_wanted, true) == 0)
    throw input_error{
        fmt::format("the {} stage has no critical path, since it has no call that ran", whole.stage)};
  std::erase_if(whole.arrows, [](const arrow& each) { return !each.is_critical; });
  whole.title = "the critical path of " + whole.title;
  scene part = only(std::move(whole), is_wanted);
  part.is_expanded |= part.boxes.size() <= expanded_max;
  return part;
}

scene without(scene whole, change unwanted) {
  std::erase_if(whole.arrows, [&](const arrow& each) {
    return each.mark == unwanted || each.kind == arrow_kind::succession;
  });
  std::vector<bool> is_wanted(whole.boxes.size());
  std::transform(whole.boxes.begin(), whole.boxes.end(), is_wanted.begin(),
                 [&](const box& each) { return each.mark != unwanted; });
  return only(std::move(whole), is_wanted);
}

}  // namespace troupe::detail::dag
