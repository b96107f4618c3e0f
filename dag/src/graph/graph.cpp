#include "troupe/detail/dag/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "troupe/detail/invariant.hpp"

namespace troupe::detail::dag {
void run_figures::add(const call_timing& timing) {
  if (timing.is_unfinished) note = "unfinished";
  if (timing.node.empty()) {
    error = timing.failure.value_or(error);
    return;
  }
  add(run_figures{.nodes = {timing.node},
                  .calls = 1,
                  .duration_ns = timing.duration_ns,
                  .result_bytes = timing.result_bytes,
                  .retries = std::max(timing.attempts - 1, 0),
                  .failures = timing.failure ? 1 : 0,
                  .error = timing.failure.value_or("")});
  parts = timing.fused_stages;
}

void run_figures::add(const run_figures& more) {
  for (const std::string& node : more.nodes) add_node(node);
  calls += more.calls;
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
