#include <map>
#include <tuple>

#include <algorithm>
#include <cctype>
#include "scenes/scene.hpp"

namespace troupe::detail::dag {
namespace {

constexpr std::size_t outliers_of_group_max = 3;
constexpr std::size_t distinct_max = 9;
constexpr std::size_t inputs_named_max = 8;

auto likeness_of(const box& each) {
  const vertex& shown = each.shown;
  return std::tuple{shown.kind,   shown.parts.empty() ? shown.function : shown.detail,
                    shown.source, shown.group,
                    each.mark,    each.is_focus};
}

/// Fewer than ten boxes stay apart if the program or a pass has told them apart, or if they are not calls.
bool is_distinct(const box& each, const box& first) {
  const vertex& shown = each.shown;
  const bool has_own_name = shown.parts.empty() && shown.name != shown.function &&
                            !(shown.name.starts_with(shown.function + '_') &&
                              std::isdigit(static_cast<unsigned char>(shown.name.back())));
  return shown.group == 0 &&
         (!is_call(shown.kind) || has_own_name || (!each.ran && shown.placement != first.shown.placement));
}

std::int64_t duration_of(const single_call& call) {
  return call.ran ? call.ran->duration_ns : 0;
}

void add(std::optional<run_figures>& sum, const std::optional<run_figures>& more) {
  if (more) (sum ? *sum : sum.emplace()).add(*more);
  if (sum) sum->parts.clear();
}

void absorb(box& first, box&& repeat) {
  first.count += repeat.count;
  first.count_before += repeat.count_before;
  first.is_single = false;
  std::ranges::move(repeat.members, std::back_inserter(first.members));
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

/// Sorts a collapsed box's members, and takes its median from them if they are all there.
void measure(box& group) {
  std::ranges::stable_sort(group.members, std::greater{}, duration_of);
  std::vector<std::int64_t> durations;
  for (const single_call& each : group.members) {
    if (each.ran && each.ran->calls == 1) durations.push_back(each.ran->duration_ns);
  }
  if (!durations.empty() && std::ssize(durations) == group.ran->calls)
    group.ran->median_ns = durations[durations.size() / 2];
}

void add_outliers(scene& drawn) {
  for (std::size_t index = 0, groups = drawn.boxes.size(); index < groups; ++index) {
    for (std::size_t rank = 0; rank < std::min(drawn.boxes[index].members.size(), outliers_of_group_max);
         ++rank) {
      const box& group = drawn.boxes[index];
      const single_call& call = group.members[rank];
      if (!is_call(group.shown.kind) || !group.ran || group.ran->calls < 2 ||
          !is_outlier(duration_of(call), group.ran->median_ns, drawn.elapsed_ns))
        break;
      box own{.shown = {.kind = group.shown.kind,
                        .name = call.name,
                        .detail = call.detail,
                        .source = group.shown.source,
                        .function = group.shown.function,
                        .scope = group.shown.scope},
              .ran = call.ran,
              .is_critical = call.is_critical,
              .is_single = drawn.is_job,
              .times_median = static_cast<double>(duration_of(call)) /
                              static_cast<double>(std::max<std::int64_t>(group.ran->median_ns, 1))};
      drawn.arrows.push_back({index, drawn.boxes.size(), arrow_kind::outlier, "one of them"});
      drawn.boxes.push_back(std::move(own));
    }
  }
}

std::vector<std::size_t> collapse_boxes(std::vector<box>& boxes, const std::vector<arrow>& arrows) {
  struct group {
    std::size_t size = 0;
    std::optional<std::size_t> place{};
    const box* first = nullptr;
  };
  std::map<decltype(likeness_of({})), group> groups;
  std::vector<group*> group_of;
  group_of.reserve(boxes.size());
  for (const box& each : boxes) {
    group& own = *group_of.emplace_back(&groups[likeness_of(each)]);
    if (own.size++ == 0) own.first = &each;
  }

  const auto is_repeated = [&](std::size_t index) {
    const vertex& shown = boxes[index].shown;
    const group& own = *group_of[index];
    return own.size > 1 && (!shown.source.empty() || shown.group != 0) &&
           (own.size > distinct_max || !is_distinct(boxes[index], *own.first));
  };
  std::vector<bool> collapses(boxes.size());
  for (std::size_t index = 0; index < boxes.size(); ++index) {
    box& each = boxes[index];
    collapses[index] = is_repeated(index);
    if (collapses[index] && each.count == 1)
      each.members = {{each.shown.name, each.shown.detail, each.ran, {}, each.is_critical}};
  }
  for (const arrow& each : arrows) {
    if (!collapses[each.to] || boxes[each.to].count != 1) continue;
    std::vector<std::string>& inputs = boxes[each.to].members.front().inputs;
    if (inputs.size() < inputs_named_max) inputs.push_back(boxes[each.from].shown.name);
  }

  std::vector<std::size_t> moved_to;
  for (box& each : std::exchange(boxes, {})) {
    const bool joins = collapses[moved_to.size()];
    std::optional<std::size_t>& place = group_of[moved_to.size()]->place;
    moved_to.push_back(joins && place ? *place : boxes.size());
    if (joins && place) {
      absorb(boxes[*place], std::move(each));
      continue;
    }
    if (joins) place = boxes.size();
    boxes.push_back(std::move(each));
  }
  return moved_to;
}

}  // namespace

scene collapsed(scene whole) {
  if (whole.is_expanded) return whole;
  const std::vector<std::size_t> moved_to = collapse_boxes(whole.boxes, whole.arrows);
  for (box& each : whole.boxes) {
    if (!each.repeats.empty()) measure(each);
    // A call whose likes have all stayed apart is no group.
    if (each.repeats.empty() && each.shown.group == 0) each.members.clear();
  }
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
    bundle.count += each.count;
    if (each.bytes) bundle.bytes = bundle.bytes.value_or(0) + *each.bytes;
    if (each.label != bundle.label) bundle.label.clear();
    bundle.is_critical |= each.is_critical;
  }
  if (whole.compared_with.empty()) add_outliers(whole);
  return whole;
}

bool is_outlier(std::int64_t duration_ns, std::int64_t median_ns, std::int64_t elapsed_ns) {
  // A shorter delay may be the kernel's scheduling alone.
  constexpr std::int64_t excess_ns_min = 20'000'000;
  return duration_ns >= 3 * median_ns && duration_ns - median_ns >= std::max(elapsed_ns / 50, excess_ns_min);
}

}  // namespace troupe::detail::dag
