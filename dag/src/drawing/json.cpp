#include "drawing/json.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "drawing/palette.hpp"
#include "drawing/words.hpp"

namespace troupe::detail::dag {
namespace {

constexpr int json_version = 1;
constexpr std::size_t slowest_listed_max = 5;

json as_json(const run_figures& ran, const std::vector<std::string>& part_names) {
  json out{{"nodes", ran.nodes},
           {"calls", ran.calls},
           {"duration_ns", ran.duration_ns},
           {"result_bytes", ran.result_bytes},
           {"retries", ran.retries},
           {"failures", ran.failures},
           {"note", ran.note},
           {"error", ran.error},
           {"median_ns", ran.median_ns},
           {"slowest_ns", ran.slowest_ns},
           {"queued_ns", ran.queued_ns},
           {"waited_ns", ran.waited_ns}};
  if (const auto state = ran.overall_state()) out["state"] = style_of(*state).name;
  for (const auto& [state, count] : ran.others) out["others"][style_of(state).name] = count;
  for (std::size_t index = 0; index < std::min(ran.parts.size(), part_names.size()); ++index) {
    out["parts"].push_back({{"name", part_names[index]},
                            {"duration_ns", ran.parts[index].duration_ns},
                            {"result_bytes", ran.parts[index].result_bytes}});
  }
  return out;
}

json as_json(const arrow& drawn, bool is_job) {
  json out{{"from", drawn.from}, {"to", drawn.to}, {"label", drawn.label}, {"role", role_name(drawn.kind)}};
  if (is_job) out["count"] = drawn.count;
  if (drawn.kind == arrow_kind::argument && !is_job) out["position"] = drawn.position;
  if (drawn.bytes) out["bytes"] = *drawn.bytes;
  if (drawn.mark != change::none) out["change"] = change_name(drawn.mark);
  if (drawn.is_critical) out["critical"] = true;
  return out;
}

json as_json(const std::vector<pass_report>& passes) {
  json list = json::array();
  for (const pass_report& each : passes) {
    json missed = json::array();
    for (const auto& [node, reason] : each.near_misses)
      missed.push_back({{"node", node}, {"reason", reason}});
    list.push_back({{"name", each.name},
                    {"status", status_name(each.status)},
                    {"disabled_by", each.disabled_by},
                    {"duration_ns", each.duration_ns},
                    {"added", each.added},
                    {"removed", each.removed},
                    {"replaced", each.replaced},
                    {"changed", each.changed},
                    {"near_misses", std::move(missed)}});
  }
  return list;
}

}  // namespace

std::string text_of(const json& whole) {
  return whole.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

json as_json(const single_call& call) {
  json out{{"name", call.name}, {"detail", call.detail}, {"inputs", call.inputs}};
  if (call.ran) out["run"] = as_json(*call.ran, {});
  if (call.is_critical) out["critical"] = true;
  return out;
}

json as_json(const box& drawn) {
  const vertex& shown = drawn.shown;
  json out{{"name", shown.name},
           {"kind", kind_name(shown.kind)},
           {"function", shown.function},
           {"detail", shown.detail},
           {"source", shown.source}};
  for (const origin& each : shown.origins)
    out["origins"].push_back({{"name", each.name}, {"source", each.source}});
  if (shown.group != 0) out["count"] = drawn.count;
  if (!shown.scope.empty()) out["scope"] = shown.scope;
  if (!shown.parts.empty()) out["parts"] = shown.parts;
  if (!shown.placement.empty()) out["placement"] = shown.placement;
  if (drawn.mark != change::none) out["change"] = change_name(drawn.mark);
  if (drawn.ran) out["run"] = as_json(*drawn.ran, shown.parts);
  if (drawn.ran_before) out["run_before"] = as_json(*drawn.ran_before, shown.parts);
  if (drawn.is_critical) out["critical"] = true;
  return out;
}

std::string write_json(const scene& drawn) {
  json nodes = json::array();
  for (const box& each : drawn.boxes) {
    const std::size_t id = nodes.size();
    nodes.emplace_back(json{{"id", id}}).update(as_json(each));
    for (const single_call& call :
         std::span{each.members}.first(std::min(each.members.size(), slowest_listed_max)))
      nodes.back()["slowest"].push_back(as_json(call));
  }
  json edges = json::array();
  for (const arrow& each : drawn.arrows) edges.push_back(as_json(each, drawn.is_job));
  json whole{{"version", json_version}, {"title", drawn.title}, {"stage", drawn.stage}};
  if (!drawn.compared_with.empty()) whole["compared_with"] = drawn.compared_with;
  if (drawn.elapsed_ns > 0) whole["elapsed_ns"] = drawn.elapsed_ns;
  whole["passes"] = as_json(drawn.passes);
  whole["nodes"] = std::move(nodes);
  whole["edges"] = std::move(edges);
  return text_of(whole);
}

std::string write_json(const optimization_report& report) {
  return text_of({{"version", json_version}, {"passes", as_json(report.passes)}});
}

}  // namespace troupe::detail::dag
