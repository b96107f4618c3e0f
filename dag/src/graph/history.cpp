#include "troupe/detail/dag/history.hpp"

#include <chrono>
#include <utility>

#include "graph/difference.hpp"

namespace troupe::detail::dag {
namespace {

void list_changes(pass_report& report, const graph& before, const graph& after) {
  const difference found{before, after};
  for (std::size_t index = 0; const auto& [what, successor] : found.of_before) {
    const std::string& name = before.vertices[index++].name;
    if (what == change::changed) report.changed.push_back(name);
    if (what == change::removed) (successor ? report.replaced : report.removed).push_back(name);
  }
  for (std::size_t index = 0; index < after.vertices.size(); ++index) {
    if (!found.predecessors[index]) report.added.push_back(after.vertices[index].name);
  }
}

history::pass apply(const graph_pass& pass, const graph_ptr& before) {
  pass_report report{.name = pass.name, .disabled_by = pass.disabled_by};
  if (!pass.disabled_by.empty()) {
    report.status = pass_status::disabled;
    return {std::move(report), before};
  }
  const auto started = std::chrono::steady_clock::now();
  std::optional<graph> after = pass.run(*before, report.near_misses);
  report.duration_ns = std::chrono::nanoseconds{std::chrono::steady_clock::now() - started}.count();
  if (!after) return {std::move(report), before};
  report.status = pass_status::ran;
  list_changes(report, *before, *after);
  return {std::move(report), std::make_shared<graph>(std::move(*after))};
}

}  // namespace

optimization_report history::report() const {
  optimization_report whole;
  for (const pass& each : passes) whole.passes.push_back(each.report);
  return whole;
}

history run_passes(graph built, const std::vector<graph_pass>& passes) {
  history stages{std::make_shared<graph>(std::move(built))};
  for (const graph_pass& each : passes) stages.passes.push_back(apply(each, stages.optimized()));
  return stages;
}

}  // namespace troupe::detail::dag
