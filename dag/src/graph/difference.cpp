#include "graph/difference.hpp"

#include <string_view>
#include <unordered_map>

namespace troupe::detail::dag {
namespace {

bool looks_the_same(const vertex& a, const vertex& b) {
  return a.detail == b.detail && a.placement == b.placement && a.origins.size() == b.origins.size();
}

}  // namespace

difference::difference(const graph& before, const graph& after)
    : of_before(before.vertices.size()), predecessors(after.vertices.size()) {
  std::unordered_map<std::string_view, vertex_index> by_name;
  std::unordered_map<std::string_view, vertex_index> by_origin;
  for (vertex_index index = 0; const vertex& each : after.vertices) {
    for (const origin& source : each.origins) by_origin[source.name] = index;
    by_name.emplace(each.name, index++);
  }

  for (vertex_index index = 0; index < of_before.size(); ++index) {
    const vertex& old = before.vertices[index];
    const auto namesake = by_name.find(old.name);
    const vertex* const now = namesake == by_name.end() ? nullptr : &after.vertices[namesake->second];
    if (now && now->kind == old.kind && now->function == old.function) {
      of_before[index] = {looks_the_same(old, *now) ? change::none : change::changed, namesake->second};
      predecessors[namesake->second] = index;
    } else if (const auto successor =
                   by_origin.find(old.origins.empty() ? old.name : old.origins.front().name);
               successor != by_origin.end()) {
      of_before[index].successor = successor->second;
    }
  }
}

}  // namespace troupe::detail::dag
