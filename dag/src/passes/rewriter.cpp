#include "passes/rewriter.hpp"

#include <utility>

#include "binding/written_call.hpp"

namespace troupe::detail::dag {

vertex_index rewriter::replace(vertex_index old, vertex made) {
  for (edge& input : made.inputs) input.from = moved_to_[input.from];
  return moved_to_[old] = after_.add(std::move(made));
}

void rewriter::merge(vertex_index old, vertex_index now) {
  vertex& successor = after_.vertices[now];
  if (successor.origins.empty()) inherit_origins(successor, successor);
  inherit_origins(successor, before_.vertices[old]);
  redirect(old, now);
}

graph rewriter::finish() && {
  after_.root = moved_to_[before_.root];
  write_calls(after_);
  return std::move(after_);
}

}  // namespace troupe::detail::dag
