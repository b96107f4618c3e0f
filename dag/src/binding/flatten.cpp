#include <unordered_map>

#include "binding/bound.hpp"
#include "binding/written_call.hpp"

namespace troupe::detail::dag {

vertex vertex_for(const bound& node) {
  if (node.stands_for)
    throw input_error{"a node from pass_node::argument is valid only until that call of the pass returns"};
  vertex flat{.kind = node.kind, .name = node.name().text, .source = node.source, .payload = node.payload};
  if (is_call(node.kind) || is_actor(node.kind))
    flat.function = function_of(node.payload->what.function).short_name;
  if (node.kind == vertex_kind::item) flat.detail = node.inputs->type_at(node.links.front().as.position);
  if (node.kind == vertex_kind::constant) flat.detail = written_value(node.payload->what.arguments.front());
  return flat;
}

graph flatten(const bound& root) {
  const std::vector<reached_node> reached = reached_from(root);
  std::unordered_map<const bound*, vertex_index> placed;
  graph whole;
  whole.vertices.reserve(reached.size());
  std::vector<vertex_index> named_by_program;
  for (const auto& [node, links] : reached) {
    vertex flat = vertex_for(*node);
    for (const auto& [source, as] : links) flat.inputs.emplace_back(as).from = placed.at(source.get());
    const vertex_index index = placed[node] = whole.add(std::move(flat));
    if (node->name().chosen) named_by_program.push_back(index);
  }

  number_repeated_names(whole, named_by_program);
  write_calls(whole);
  whole.title = whole.vertices.back().name;
  return whole;
}

}  // namespace troupe::detail::dag
