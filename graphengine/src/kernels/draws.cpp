// Looks up the ids of the nodes and edges that a client has drawn from the whole graph.

#include "kernels/alias_draw.hpp"
#include "kernels/query.hpp"
#include "parallel.hpp"

namespace troupe::graph::internal {
namespace {

std::int64_t drawn_node(const bucket& home, const draw& drawn, bool is_weighted) {
  if (!is_weighted) return home.ids[drawn.first_entry + drawn.point];
  detail::random_stream random{drawn.point};
  return home.ids[draw_by_alias(home.aliases, drawn.first_entry, drawn.entries, random)];
}

edge_ids::row drawn_edge(const bucket& home, const draw& drawn, bool is_weighted) {
  detail::random_stream random{drawn.point};
  const std::size_t last = drawn.first_entry + drawn.entries - 1;
  const double weight = random.unit() * home.typed_runs[last].weight_through;
  const typed_run& chosen =
      home.typed_runs[home.typed_runs.partition_point(drawn.first_entry, last, [&](const typed_run& each) {
        return is_weighted ? each.weight_through <= weight : each.edges_through <= drawn.point;
      })];
  const edge_run& run = home.runs[chosen.run];
  const std::uint32_t end = home.runs[chosen.run + 1].first_edge;
  const std::size_t edge =
      is_weighted ? draw_by_alias(home.edge_aliases, run.first_edge, end - run.first_edge, random)
                  : end - (chosen.edges_through - drawn.point);
  return {home.ids[run.row], home.target_of(edge), run.type};
}

}  // namespace

answer run(const bucket_set& buckets, const items& asked, const draw_query& what) {
  auto drawn = integers::uninitialized(what.is_of_edges ? extents{asked.size(), 3} : extents{asked.size()});
  std::int64_t* const out = drawn.mutable_values().data();
  const std::span<const draw> draws = asked.all_draws();
  in_parallel(draws.size(), 1024, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      const bucket& home = *buckets[draws[i].bucket];
      if (what.is_of_edges) {
        std::ranges::copy(drawn_edge(home, draws[i], what.is_weighted), out + 3 * i);
      } else {
        out[i] = drawn_node(home, draws[i], what.is_weighted);
      }
    }
  });
  return {{std::move(drawn)}};
}

}  // namespace troupe::graph::internal
