#include "scenes/stages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "troupe/errors.hpp"

namespace troupe::detail::dag {
namespace {

struct stage_view {
  measured drawn;
  std::string previous;  ///< The stage that a diff starts from.
  std::span<const history::pass> passes;
};

stage_view view_of(const graph_record& record, const std::string& stage) {
  const history& stages = record.stages;
  if (record.job) return {{*stages.built, record.run, &*record.job}, "", {}};
  if (stage == "built") return {{*stages.built}, "built", {}};
  if (stage == "optimized") return {{*stages.optimized()}, "built", stages.passes};
  if (stage == "compiled" && stages.compiled) return {{*stages.compiled}, "optimized", stages.passes};
  if (stage == "executed") return {{*stages.last(), record.run}, "built", stages.passes};
  for (std::string previous = "built"; const history::pass& each : stages.passes) {
    if (each.report.name == stage) return {{*each.result}, previous, {&each, 1}};
    previous = each.report.name;
  }
  throw input_error{fmt::format("the graph {} has no stage '{}'; its stages are {}", stages.built->title,
                                stage, fmt::join(stage_names(record), ", "))};
}

void attach_near_misses(scene& drawn, const pass_report& pass) {
  std::unordered_map<std::string_view, box*> by_name;
  for (box& each : drawn.boxes) by_name.emplace(each.shown.name, &each);
  for (const auto& [node, reason] : pass.near_misses) {
    if (const auto found = by_name.find(node); found != by_name.end())
      found->second->near_misses.push_back(reason);
  }
}

/// A pass only asks for a task to run beside another call. With one node, it could not have run elsewhere.
void drop_idle_placements(scene& drawn) {
  constexpr std::string_view beside = "beside ";
  run_figures whole;
  std::unordered_map<std::string_view, const box*> by_name;
  for (const box& each : drawn.boxes) {
    if (each.ran) whole.add(run_figures{each.ran->nodes});
    by_name.emplace(each.shown.name, &each);
    for (const origin& replaced : each.shown.origins) by_name.emplace(replaced.name, &each);
  }
  for (box& each : drawn.boxes) {
    if (!each.shown.placement.starts_with(beside) || !each.ran) continue;
    const auto leader = by_name.find(std::string_view{each.shown.placement}.substr(beside.size()));
    const bool has_happened = leader != by_name.end() && leader->second->ran && !each.ran->nodes.empty() &&
                              leader->second->ran->nodes == each.ran->nodes;
    if (!has_happened || whole.nodes.size() < 2 || each.ran->result_bytes <= inline_bytes_max)
      each.shown.placement.clear();
  }
}

fill_meaning fills_named(const std::string& color) {
  constexpr std::array<std::string_view, 4> names{"", "time", "node", "state"};
  const auto* const found = std::ranges::find(names, color);
  if (found == names.end())
    throw input_error{fmt::format("the color must be time, node or state, not '{}'", color)};
  return static_cast<fill_meaning>(found - names.begin());
}

}  // namespace

std::vector<std::string> stage_names(const graph_record& drawn) {
  if (drawn.job) return {"executed"};
  const history& stages = drawn.stages;
  std::vector<std::string> names{"built"};
  for (const history::pass& each : stages.passes) names.push_back(each.report.name);
  names.emplace_back("optimized");
  if (stages.compiled) names.emplace_back("compiled");
  names.emplace_back("executed");
  return names;
}

scene compose(const graph_record& drawn, const drawing_options& options, const baseline* against) {
  const std::string stage = !options.stage.empty() ? options.stage : options.diff ? "optimized" : "built";
  const auto [now, previous, passes] = view_of(drawn, stage);
  scene made = against        ? comparison(view_of(against->record, stage).drawn, now)
               : options.diff ? comparison({view_of(drawn, previous).drawn.shape}, now)
                              : scene_of(now);
  made.stage = stage;
  made.is_live = drawn.is_live;
  made.is_expanded = options.expand;
  made.fills = fills_named(options.color);
  if (stage == "executed" && !drawn.job && !drawn.is_live) drop_idle_placements(made);
  made.compared_with = against ? against->name : options.diff ? previous : "";
  for (const history::pass& each : passes) made.passes.push_back(each.report);
  if (passes.size() == 1) attach_near_misses(made, passes.front().report);

  made = without_whole_item(std::move(made));
  if (!options.root.empty()) made = rooted_at(std::move(made), options.root);
  if (!drawn.job) mark_critical_path(made);
  if (options.critical) made = critical_part(std::move(made));
  if (!options.around.empty()) made = around(std::move(made), options.around, options.depth);
  return made;
}

}  // namespace troupe::detail::dag
