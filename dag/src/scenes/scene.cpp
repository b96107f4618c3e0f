#include "scenes/scene.hpp"

#include <set>
#include <tuple>

namespace troupe::detail::dag {
namespace {

std::optional<run_figures> figures_at(const measured& drawn, std::size_t index) {
  return drawn.run.empty() ? std::nullopt : drawn.run[index];
}

box box_for(const measured& drawn, std::size_t index) {
  box made{.shown = drawn.shape.vertices[index], .ran = figures_at(drawn, index)};
  made.shown.inputs.clear();
  made.shown.payload.reset();
  if (!drawn.job) return made;
  const job_figures::of_vertex& more = drawn.job->vertices[index];
  std::tie(made.count, made.is_single, made.is_critical, made.members) =
      std::tie(more.count, more.is_single, more.is_critical, more.members);
  return made;
}

arrow arrow_for(const edge& input, std::size_t from, std::size_t to) {
  switch (input.role) {
    case edge_role::argument: return {from, to, arrow_kind::argument, input.label, input.position};
    case edge_role::callee: return {from, to, arrow_kind::callee, input.label, input.position};
    case edge_role::nested: return {from, to, arrow_kind::nested, "ref"};
    case edge_role::returned: return {from, to, arrow_kind::returned, "returned"};
    case edge_role::started: return {from, to, arrow_kind::started, "started"};
    default: return {from, to, arrow_kind::after, "after"};
  }
}

auto identity_of(const arrow& each) {
  return std::tuple{each.from, each.to, each.kind, each.position};
}

}  // namespace

scene scene_of(const measured& drawn) {
  scene made{.title = drawn.shape.title, .is_job = drawn.job != nullptr};
  run_figures whole;
  made.boxes.reserve(drawn.shape.vertices.size());
  for (const vertex& each : drawn.shape.vertices) {
    for (const edge& input : each.inputs) {
      arrow& added = made.arrows.emplace_back(arrow_for(input, input.from, made.boxes.size()));
      if (drawn.job) {
        const auto& [count, bytes, is_critical] = drawn.job->edges[made.arrows.size() - 1];
        std::tie(added.count, added.is_critical) = std::tie(count, is_critical);
        if (bytes > 0) added.bytes = bytes;
        continue;
      }
      const std::optional<run_figures>& source = made.boxes[input.from].ran;
      if (source && source->calls > source->failures && !only_orders(input.role))
        added.bytes = source->result_bytes;
    }
    const box& added = made.boxes.emplace_back(box_for(drawn, made.boxes.size()));
    if (added.ran)
      whole.add(run_figures{.started_ns = added.ran->started_ns, .ended_ns = added.ran->ended_ns});
  }
  made.elapsed_ns = drawn.job              ? drawn.job->elapsed_ns
                    : whole.started_ns > 0 ? whole.ended_ns - whole.started_ns
                                           : 0;
  return made;
}

scene comparison(const measured& before, const measured& after) {
  const difference found{before.shape, after.shape};
  scene made = scene_of(after);
  for (box& each : made.boxes) each.mark = change::added;
  const std::size_t later_arrows = made.arrows.size();
  std::set<decltype(identity_of({}))> unmatched;
  for (const arrow& each : made.arrows) unmatched.insert(identity_of(each));

  std::vector<std::size_t> places;  // The box of each earlier vertex.
  for (const auto& [what, successor] : found.of_before) {
    const std::size_t index = places.size();
    const vertex& old = before.shape.vertices[index];
    const bool is_removed = what == change::removed;
    const std::size_t place = places.emplace_back(is_removed ? made.boxes.size() : successor.value());
    box& marked = is_removed ? made.boxes.emplace_back(box_for({before.shape}, index)) : made.boxes[place];
    marked.mark = what;
    marked.ran_before = figures_at(before, index);
    if (before.job) marked.count_before = before.job->vertices[index].count;
    if (old.detail != marked.shown.detail) marked.former_detail = old.detail;
  }
  for (std::size_t index = 0; const auto& [what, successor] : found.of_before) {
    const std::size_t place = places[index];
    for (const edge& input : before.shape.vertices[index++].inputs) {
      arrow earlier = arrow_for(input, places[input.from], place);
      earlier.mark = change::removed;
      if (unmatched.erase(identity_of(earlier)) == 0) made.arrows.push_back(std::move(earlier));
    }
    if (what == change::removed && successor)
      made.arrows.push_back({place, *successor, arrow_kind::succession});
  }
  for (arrow& each : std::span{made.arrows}.first(later_arrows)) {
    if (unmatched.contains(identity_of(each))) each.mark = change::added;
  }
  return made;
}

void mark_critical_path(scene& drawn) {
  const auto has_run = [&](std::size_t index) {
    const box& each = drawn.boxes[index];
    return is_call(each.shown.kind) && each.ran && each.ran->calls > 0;
  };
  // For each call, the time of the longest chain before it, and that chain's last arrow.
  std::vector<std::pair<std::int64_t, arrow*>> leads(drawn.boxes.size());
  const auto end_of = [&](std::size_t index) {
    return has_run(index) ? leads[index].first + drawn.boxes[index].ran->duration_ns : -1;
  };
  for (arrow& each : drawn.arrows) {
    if (each.mark == change::removed || !has_run(each.to)) continue;
    if (end_of(each.from) >= leads[each.to].first) leads[each.to] = {end_of(each.from), &each};
  }

  std::size_t last = 0;
  for (std::size_t index = 0; index < leads.size(); ++index) {
    if (end_of(index) >= end_of(last)) last = index;
  }
  if (leads.empty() || !has_run(last)) return;
  for (; leads[last].second; last = leads[last].second->from)
    drawn.boxes[last].is_critical = leads[last].second->is_critical = true;
  drawn.boxes[last].is_critical = true;
}

}  // namespace troupe::detail::dag
