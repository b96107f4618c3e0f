#pragma once

#include <algorithm>
#include <optional>

#include "format/layers.hpp"
#include "kernels/blocks.hpp"
#include "kernels/query.hpp"

namespace troupe::graph::internal {

/// Visits a node's runs in order. A run that lies in several layers comes in several pieces.
template <class Visit>
void for_each_run(const located& node, const type_filter& types, const Visit& visit) {
  if (!node.slot) return;
  const auto visit_if_wanted = [&](const stretch& run) {
    if (!types || std::binary_search(types->begin(), types->end(), run.type)) visit(run);
  };
  if (!node.home->below()) return for_each_own_run(*node.home, *node.slot, visit_if_wanted);
  for (const stretch& each : merged_edges(*node.home, node.slot->id)) visit_if_wanted(each);
}

/// The stretch of one edge.
inline stretch only(const stretch& run, std::uint32_t edge) {
  return {run.home, edge, 1, run.type, run.home->edge_weights[edge]};
}

/// Like `for_each_run`, but given a `time` it visits each edge that is live then as a separate stretch.
template <class Visit>
void for_each_stretch(const located& node, const type_filter& types, std::optional<std::int64_t> time,
                      const Visit& visit) {
  for_each_run(node, types, [&](const stretch& run) {
    if (!time) return visit(run);
    for (std::uint32_t edge = run.first; edge < run.first + run.count; ++edge) {
      if (run.home->time_of(edge).contains(*time)) visit(only(run, edge));
    }
  });
}

/// The first edge of the run that leads to `target` and is live at `time`.
inline std::optional<std::uint32_t> find_edge(const stretch& run, std::int64_t target,
                                              std::optional<std::int64_t> time) {
  const bucket& home = *run.home;
  const std::uint32_t last = run.first + run.count;
  auto edge = static_cast<std::uint32_t>(home.first_edge_to(target, run.first, last));
  for (; edge < last && home.target_of(edge) == target; ++edge) {
    if (!time || home.time_of(edge).contains(*time)) return edge;
  }
  return std::nullopt;
}

}  // namespace troupe::graph::internal
