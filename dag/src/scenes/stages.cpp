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
  if (stage == "built") return {{*stages.built}, "built", {}};
  if (stage == "optimized") return {{*stages.optimized()}, "built", stages.passes};
  if (stage == "compiled" && stages.compiled) return {{*stages.compiled}, "optimized", stages.passes};
  if (stage == "executed") return {{*stages.last(), record.run}, "built", stages.passes};
  for (std::string previous = "built"; const history::pass& each : stages.passes) {
    if (each.report.name == stage) return {{*each.result}, previous, {&each, 1}};
    previous = each.report.name;
  }
  throw input_error{fmt::format("the graph {} has no stage '{}'; its stages are {}", stages.built->title,
                                stage, fmt::join(stage_names(stages), ", "))};
}

void attach_near_misses(scene& drawn, const pass_report& pass) {
  std::unordered_map<std::string_view, box*> by_name;
  for (box& each : drawn.boxes) by_name.emplace(each.shown.name, &each);
  for (const auto& [node, reason] : pass.near_misses) {
    if (const auto found = by_name.find(node); found != by_name.end())
      found->second->near_misses.push_back(reason);
  }
}

}  // namespace

std::vector<std::string> stage_names(const history& stages) {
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
  made.compared_with = against ? against->name : options.diff ? previous : "";
  for (const history::pass& each : passes) made.passes.push_back(each.report);
  if (passes.size() == 1) attach_near_misses(made, passes.front().report);

  if (!options.root.empty()) made = rooted_at(std::move(made), options.root);
  mark_critical_path(made);
  if (!options.around.empty()) made = around(std::move(made), options.around, options.depth);
  return made;
}

}  // namespace troupe::detail::dag
