#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "binding/bound.hpp"

namespace troupe::detail::dag {
namespace {

std::vector<const bound*> reached_from(const bound& root) {
  std::vector<const bound*> reached{&root};
  std::unordered_set<const bound*> seen{&root};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const bound::link& each : reached[next]->links) {
      if (seen.insert(each.source.get()).second) reached.push_back(each.source.get());
    }
  }
  std::ranges::sort(reached, {}, &bound::order);
  return reached;
}

/// Such as `add(x, 4)`, which also shows the order of the edges.
std::string written_call(const bound& node, const vertex& flat, const graph& whole) {
  const call& what = node.payload->what;
  std::vector<std::string> arguments(what.arguments.size());
  for (const edge& input : flat.inputs) {
    if (input.role == edge_role::argument) arguments[input.position] = whole.vertices[input.from].name;
  }
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    if (!arguments[position].empty()) continue;
    const auto& [constant, awaited] = what.arguments[position];
    const std::string& label = node.labels[position];
    arguments[position] = (label.empty() ? "" : label + "=") + (awaited ? "ref" : describe(constant));
  }
  // A live actor has no vertex, so its method shows the class.
  const function_info& function = function_of(what.function);
  return fmt::format("{}({})", what.actor ? function.name : function.short_name, fmt::join(arguments, ", "));
}

std::string detail_of(const bound& node, const vertex& flat, const graph& whole) {
  if (node.kind == vertex_kind::input) return {};
  if (node.kind == vertex_kind::item) return node.inputs->type_at(flat.inputs.front().position);
  const int replicas = node.payload->own_actor ? node.payload->own_actor->replicas() : 1;
  return written_call(node, flat, whole) + (replicas > 1 ? fmt::format(" × {} replicas", replicas) : "");
}

}  // namespace

graph flatten(const bound& root) {
  const std::vector<const bound*> reached = reached_from(root);
  graph whole;
  whole.vertices.reserve(reached.size());
  std::vector<vertex_index> named_by_program;
  for (const bound* node : reached) {
    auto [name, chosen] = node->name();
    vertex flat{.kind = node->kind, .name = std::move(name), .payload = node->payload};
    if (node->where.line() != 0) flat.source = source_line(node->where);
    for (const auto& [source, as] : node->links) {
      flat.inputs.emplace_back(as).from = static_cast<vertex_index>(
          std::ranges::lower_bound(reached, source->order, {}, &bound::order) - reached.begin());
    }
    const vertex_index index = whole.add(std::move(flat));
    if (chosen) named_by_program.push_back(index);
  }

  number_repeated_names(whole, named_by_program);
  for (std::size_t index = 0; index < reached.size(); ++index) {
    whole.vertices[index].detail = detail_of(*reached[index], whole.vertices[index], whole);
  }
  whole.title = whole.vertices.back().name;
  return whole;
}

}  // namespace troupe::detail::dag
