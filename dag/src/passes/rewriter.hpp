#pragma once

#include <vector>

#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

/// Writes a pass's result from front to back. A vertex that is neither kept nor replaced is removed, and must
/// have no reader left.
class rewriter {
public:
  explicit rewriter(const graph& before)
      : before_{before}, after_{.title = before.title}, moved_to_(before.vertices.size()) {}

  vertex_index keep(vertex_index old) { return replace(old, before_.vertices[old]); }
  /// Adds `made` in place of `old`. The edges of `made` refer to vertices of the old graph.
  vertex_index replace(vertex_index old, vertex made);
  /// The readers of `old` will read `now`, which is in the new graph already.
  void redirect(vertex_index old, vertex_index now) { moved_to_[old] = now; }
  /// Like `redirect`, and also records `old` among the origins of `now`.
  void merge(vertex_index old, vertex_index now);

  vertex_index moved(vertex_index old) const { return moved_to_[old]; }
  graph& after() { return after_; }
  graph finish() &&;

private:
  const graph& before_;
  graph after_;
  std::vector<vertex_index> moved_to_;
};

}  // namespace troupe::detail::dag
