#include "passes/passes.hpp"

#include <fmt/format.h>

namespace troupe::detail::dag {

near_miss not_done(std::string_view verb, const vertex& left, std::string_view reason) {
  return {left.name, fmt::format("not {}: `{}` {}", verb, left.name, reason)};
}

std::string_view impurity_of(const vertex& call) {
  return call.kind == vertex_kind::task ? "is not marked pure" : "runs on an actor";
}

std::vector<bool> find_ordered(const graph& whole) {
  std::vector<bool> is_ordered(whole.vertices.size());
  for (std::size_t index = 0; index < is_ordered.size(); ++index) {
    for (const edge& input : whole.vertices[index].inputs) {
      if (input.role == edge_role::after) is_ordered[index] = is_ordered[input.from] = true;
    }
  }
  return is_ordered;
}

std::vector<std::vector<vertex_index>> readers_in(const graph& whole) {
  std::vector<std::vector<vertex_index>> readers(whole.vertices.size());
  for (vertex_index index = 0; index < readers.size(); ++index) {
    for (const edge& input : whole.vertices[index].inputs) {
      if (only_orders(input.role)) continue;
      std::vector<vertex_index>& known = readers[input.from];
      if (known.empty() || known.back() != index) known.push_back(index);
    }
  }
  return readers;
}

}  // namespace troupe::detail::dag
