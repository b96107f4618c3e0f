#include <map>
#include <tuple>

#include "scenes/scene.hpp"

namespace troupe::detail::dag {
namespace {

/// Fewer repeats than this are easier to read as separate boxes.
constexpr std::size_t repeats_min = 10;

auto likeness_of(const box& each) {
  const vertex& shown = each.shown;
  return std::tuple{shown.kind,
                    shown.parts.empty() ? shown.function : shown.detail,
                    shown.source,
                    each.mark,
                    each.is_focus,
                    each.state,
                    each.ran && each.ran->calls == 0,
                    each.ran && each.ran->failures > 0};
}

void add(std::optional<run_figures>& sum, const std::optional<run_figures>& more) {
  if (more) (sum ? *sum : sum.emplace()).add(*more);
  if (sum) sum->parts.clear();
}

void absorb(box& first, box&& repeat) {
  first.repeats.push_back(std::move(repeat.shown.name));
  // Show the latest repeat's detail, since the first call of a chain is the least typical.
  first.shown.detail = std::move(repeat.shown.detail);
  first.former_detail = std::move(repeat.former_detail);
  first.shown.origins.insert(first.shown.origins.end(), repeat.shown.origins.begin(),
                             repeat.shown.origins.end());
  if (first.shown.placement != repeat.shown.placement) first.shown.placement = "in several places";
  add(first.ran, repeat.ran);
  add(first.ran_before, repeat.ran_before);
  first.edges_cut += repeat.edges_cut;
  first.is_critical |= repeat.is_critical;
}

std::vector<std::size_t> collapse_boxes(std::vector<box>& boxes) {
  struct group {
    std::size_t size = 0;
    std::optional<std::size_t> place{};
  };
  std::map<decltype(likeness_of({})), group> groups;
  std::vector<group*> group_of;
  group_of.reserve(boxes.size());
  for (const box& each : boxes) ++group_of.emplace_back(&groups[likeness_of(each)])->size;

  std::vector<std::size_t> moved_to;
  for (box& each : std::exchange(boxes, {})) {
    auto& [size, place] = *group_of[moved_to.size()];
    if (place && size >= repeats_min && !each.shown.source.empty()) {
      absorb(boxes[*place], std::move(each));
    } else {
      place = boxes.size();
      boxes.push_back(std::move(each));
    }
    moved_to.push_back(*place);
  }
  return moved_to;
}

}  // namespace

scene collapsed(scene whole) {
  const std::vector<std::size_t> moved_to = collapse_boxes(whole.boxes);
  std::map<std::tuple<std::size_t, std::size_t, arrow_kind, change>, std::size_t> bundles;
  for (arrow& each : std::exchange(whole.arrows, {})) {
    each.from = moved_to[each.from];
    each.to = moved_to[each.to];
    const bool is_repeated = !whole.boxes[each.from].repeats.empty() || !whole.boxes[each.to].repeats.empty();
    const auto [known, is_new] =
        bundles.try_emplace({each.from, each.to, each.kind, each.mark}, whole.arrows.size());
    if (is_new || !is_repeated) {
      whole.arrows.push_back(std::move(each));
      continue;
    }
    arrow& bundle = whole.arrows[known->second];
    ++bundle.count;
    if (each.bytes) bundle.bytes = bundle.bytes.value_or(0) + *each.bytes;
    if (each.label != bundle.label) bundle.label.clear();
    bundle.is_critical |= each.is_critical;
  }
  return whole;
}

}  // namespace troupe::detail::dag
