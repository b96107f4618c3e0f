// Looks up the ids of the nodes and edges that a client has drawn from the whole graph.

#include <algorithm>

#include "format/layers.hpp"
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

std::int64_t drawn_merged_node(const bucket& newest, const draw& drawn, bool is_weighted) {
  const bucket_directory& all = directory_of(newest);
  const auto of_type = std::ranges::equal_range(all.types, drawn.type);
  const std::uint32_t first = of_type.begin() - all.types.begin();
  detail::random_stream random{drawn.point};
  return all
      .ids[is_weighted ? draw_by_alias(all.aliases, first, of_type.size(), random) : first + drawn.point];
}

edge_ids::row drawn_merged_edge(const bucket& newest, const draw& drawn, bool is_weighted) {
  using run = bucket_directory::run;
  const std::span of_type{std::ranges::equal_range(directory_of(newest).runs, drawn.type, {}, &run::type)};
  detail::random_stream random{drawn.point};
  const double weight = random.unit() * of_type.back().weight_through;
  const run& chosen = *std::ranges::partition_point(of_type.first(of_type.size() - 1), [&](const run& each) {
    return is_weighted ? each.weight_through <= weight : each.edges_through <= drawn.point;
  });
  const std::vector<stretch> edges = merged_edges(newest, chosen.source);
  const std::span<const stretch> pieces{std::ranges::equal_range(edges, chosen.type, {}, &stretch::type)};
  std::uint32_t rank = 0;
  if (is_weighted) {
    rank = merged_run{*find_row(newest, chosen.source).home, chosen.source, pieces}.rank_by_weight(random);
  } else {
    rank = drawn.point - (&chosen == of_type.data() ? 0 : (&chosen - 1)->edges_through);
  }
  const stretch* within = pieces.data();
  for (; rank >= within->count; ++within) rank -= within->count;
  return {chosen.source, within->home->target_of(within->first + rank), chosen.type};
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
        std::ranges::copy((home.below() ? drawn_merged_edge : drawn_edge)(home, draws[i], what.is_weighted),
                          out + 3 * i);
      } else {
        out[i] = (home.below() ? drawn_merged_node : drawn_node)(home, draws[i], what.is_weighted);
      }
    }
  });
  return {{std::move(drawn)}};
}

}  // namespace troupe::graph::internal
