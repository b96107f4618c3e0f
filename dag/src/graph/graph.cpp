#include "troupe/detail/dag/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "graph/choices.hpp"
#include "troupe/detail/invariant.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::dag {
namespace {

vertex_index index_named(const graph& whole, std::string_view name) {
  const auto found = std::ranges::find(whole.vertices, name, &vertex::name);
  if (found != whole.vertices.end()) return static_cast<vertex_index>(found - whole.vertices.begin());
  std::vector<std::string> names;
  names.reserve(whole.vertices.size());
  for (const vertex& each : whole.vertices) names.push_back(each.name);
  throw input_error{fmt::format("the graph has no node '{}'; its nodes are {}", name, list_choices(names))};
}

}  // namespace

void run_figures::add(const call_timing& timing) {
  if (timing.node.empty()) return;
  add_node(timing.node);
  ++calls;
  duration_ns += timing.duration_ns;
  result_bytes += timing.result_bytes;
  retries += std::max(timing.attempts - 1, 0);
  failures += timing.failed ? 1 : 0;
}

void run_figures::add_node(const std::string& node) {
  const auto place = std::ranges::lower_bound(nodes, node);
  if (place == nodes.end() || *place != node) nodes.insert(place, node);
}

vertex_index graph::add(vertex next) {
  const auto index = static_cast<vertex_index>(vertices.size());
  for (const edge& input : next.inputs) invariant(input.from < index, "a vertex comes after its inputs");
  next.id = vertices.empty() ? 0 : vertices.back().id + 1;
  vertices.push_back(std::move(next));
  return index;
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

graph rooted_at(const graph& whole, std::string_view name) {
  const vertex_index root = index_named(whole, name);
  std::vector<bool> reached(root + 1);
  reached[root] = true;
  for (vertex_index index = root; index > 0; --index) {
    if (!reached[index]) continue;
    for (const edge& input : whole.vertices[index].inputs) reached[input.from] = true;
  }

  graph part{.title = std::string{name}, .stage = whole.stage};
  std::vector<vertex_index> moved_to(root + 1);
  for (vertex_index index = 0; index <= root; ++index) {
    if (!reached[index]) continue;
    moved_to[index] = static_cast<vertex_index>(part.vertices.size());
    vertex& copy = part.vertices.emplace_back(whole.vertices[index]);
    for (edge& input : copy.inputs) input.from = moved_to[input.from];
  }
  return part;
}

std::string source_line(const std::source_location& where) {
  const std::string_view path = where.file_name();
  return fmt::format("{}:{}", path.substr(path.rfind('/') + 1), where.line());
}

}  // namespace troupe::detail::dag
