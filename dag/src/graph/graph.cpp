#include "troupe/detail/dag/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "troupe/detail/invariant.hpp"

namespace troupe::detail::dag {
std::optional<call_state> run_figures::overall_state() const {
  using enum call_state;
  if (failures > 0) return failed;
  if (state) return state;
  for (const call_state each : {running, waiting, interrupted, cancelled, not_run}) {
    if (others.contains(each)) return each;
  }
  return calls > 0 ? std::optional{succeeded} : std::nullopt;
}

void run_figures::end_unfinished(call_state as) {
  for (const call_state each : {call_state::waiting, call_state::running}) {
    if (const auto unfinished = others.extract(each)) others[as] += unfinished.mapped();
    if (state == each) state = as;
  }
}

void run_figures::add(const call_timing& timing) {
  using enum call_state;
  if (timing.has_failed_input && !timing.is_cancelled) error = timing.failure.value_or("");
  if (timing.is_unfinished || timing.is_cancelled || timing.has_failed_input ||
      (timing.node.empty() && !timing.failure)) {
    ++others[timing.is_running      ? running
             : timing.is_unfinished ? waiting
             : timing.is_cancelled  ? cancelled
                                    : not_run];
    return;
  }
  add(run_figures{.nodes = timing.node.empty() ? std::vector<std::string>{} : std::vector{timing.node},
                  .calls = timing.node.empty() ? 0 : 1,
                  .duration_ns = timing.duration_ns,
                  .result_bytes = timing.result_bytes,
                  .retries = std::max(timing.attempts - 1, 0),
                  .failures = timing.failure ? 1 : 0,
                  .error = timing.failure.value_or(""),
                  .median_ns = timing.duration_ns,
                  .slowest_ns = timing.duration_ns,
                  .queued_ns = timing.queued_ns,
                  .started_ns = timing.started_ns,
                  .ended_ns = timing.started_ns + timing.duration_ns});
  parts = timing.fused_stages;
}

void run_figures::add(const run_figures& more) {
  for (const std::string& node : more.nodes) add_node(node);
  // A median cannot be added to. The larger part's stands in for it.
  if (more.calls > calls) median_ns = more.median_ns;
  calls += more.calls;
  slowest_ns = std::max(slowest_ns, more.slowest_ns);
  queued_ns += more.queued_ns;
  waited_ns += more.waited_ns;
  if (started_ns == 0 || (more.started_ns != 0 && more.started_ns < started_ns)) started_ns = more.started_ns;
  ended_ns = std::max(ended_ns, more.ended_ns);
  for (const auto& [other, count] : more.others) others[other] += count;
  if (!state) state = more.state;
  duration_ns += more.duration_ns;
  result_bytes += more.result_bytes;
  retries += more.retries;
  failures += more.failures;
  if (error.empty()) error = more.error;
}

void run_figures::add_node(const std::string& node) {
  const auto place = std::ranges::lower_bound(nodes, node);
  if (place == nodes.end() || *place != node) nodes.insert(place, node);
}

vertex_index graph::add(vertex next) {
  const auto index = static_cast<vertex_index>(vertices.size());
  for (const edge& input : next.inputs) invariant(input.from < index, "a vertex comes after its inputs");
  vertices.push_back(std::move(next));
  return root = index;
}

void number_repeated_names(graph& whole, const std::vector<vertex_index>& first) {
  // Maps each name in use to the last number tried after it, so that many repeats cost linear time.
  std::unordered_map<std::string, std::size_t> taken;
  std::vector<bool> settled(whole.vertices.size());
  for (const vertex_index index : first) settled[index] = taken.emplace(whole.vertices[index].name, 0).second;
  for (std::size_t index = 0; index < whole.vertices.size(); ++index) {
    if (settled[index]) continue;
    std::string& name = whole.vertices[index].name;
    const std::string stem = name;
    while (!taken.emplace(name, 0).second) name = fmt::format("{}_{}", stem, ++taken[stem]);
  }
}

void inherit_origins(vertex& successor, const vertex& gone) {
  if (gone.origins.empty()) return successor.origins.push_back({gone.name, gone.function, gone.source});
  successor.origins.insert(successor.origins.end(), gone.origins.begin(), gone.origins.end());
}

std::string source_line(const std::source_location& where) {
  const std::string_view path = where.file_name();
  return fmt::format("{}:{}", path.substr(path.rfind('/') + 1), where.line());
}

}  // namespace troupe::detail::dag
