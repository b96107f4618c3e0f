// Samples several hops around seeds, into a subgraph.

#include <fmt/core.h>

#include <map>
#include <numeric>

#include "client/features.hpp"
#include "client/link.hpp"
#include "client/names.hpp"
#include "sampling/hop_builder.hpp"
#include "sampling/strategies.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::graph {
namespace {

using namespace internal;

/// Rows of source, type and target, in that order.
integers sorted_edges(const router& routes, const edge_ids& edges) {
  const auto& [sources, targets, types] = edges.columns();
  routes.items_for(sources);
  std::vector<std::array<std::int64_t, 3>> rows(sources.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = {sources[i], types[i], targets[i]};
  std::ranges::sort(rows);
  return integers::from({reinterpret_cast<const std::int64_t*>(rows.data()), 3 * rows.size()});
}

/// The query of each hop, without its seed.
std::vector<edge_query> hop_queries(const router& routes, const fanout_list& fanouts,
                                    const subgraph_options& options) {
  const summary& graph = routes.info();
  const bool has_details = options.edge_details || !fanouts.by_type().empty();
  const edge_query model{
      .types = edge_filter(graph, options.edge_types),
      .details = !has_details     ? edge_details::none
                 : graph.temporal ? edge_details::with_times
                                  : edge_details::weights_and_types,
      .strategy = options.strategy,
      .excluded = sorted_edges(routes, options.excluded_edges),
      .features =
          dense_query_for(graph.edge_features, "edge", options.edge_features, options.edge_feature_type),
      .is_narrow = std::in_range<std::uint32_t>(routes.view().known.stored.greatest_target)};
  const auto checked = [](int fanout) { return within("a fanout", fanout, every_edge, count_max); };
  std::vector<edge_query> hops(
      fanouts.by_type().empty() ? fanouts.hops().size() : fanouts.by_type().front().hops.size(), model);
  for (std::size_t hop = 0; hop < fanouts.hops().size(); ++hop)
    hops[hop].count = checked(fanouts.hops()[hop]);

  std::map<std::int64_t, const std::vector<int>*> by_type;
  for (const auto& [types, counts] : fanouts.by_type()) {
    if (counts.size() != hops.size())
      throw input_error{fmt::format("every edge type needs as many fanouts, but one has {} and another {}",
                                    hops.size(), counts.size())};
    const type_filter own = edge_filter(graph, types);
    for (const type_info& each : graph.edge_types) {
      if (admits(own, each.type) && admits(model.types, each.type) &&
          !by_type.emplace(each.type, &counts).second)
        throw input_error{fmt::format("the edge type {} is given fanouts twice", name_of(each, graph))};
    }
  }
  for (std::size_t hop = 0; hop < hops.size() && !fanouts.by_type().empty(); ++hop) {
    hops[hop].count = 0;
    for (const auto& [type, counts] : by_type) {
      if (checked((*counts)[hop]) != 0) hops[hop].fanouts.push_back({type, (*counts)[hop]});
    }
  }
  return hops;
}

numbering numbering_for(const router& routes, const integers& seeds, const fanout_list& fanouts) {
  std::uint64_t greatest_id = routes.view().known.stored.greatest_target;
  for (const std::uint64_t id : seeds) greatest_id = std::max(greatest_id, id);
  const std::int64_t mean_degree = routes.info().edges / std::max<std::int64_t>(routes.info().nodes, 1);
  std::size_t reached = seeds.size();
  for (const std::int64_t count : fanouts.hops())
    reached =
        std::min<std::size_t>(reached * (1 + std::clamp<std::int64_t>(count, 0, mean_degree)), INT32_MAX);
  return {greatest_id, reached};
}

class subgraph_sampler {
public:
  subgraph_sampler(const router& routes, const node_ids& seeds, const fanout_list& fanouts,
                   const subgraph_options& options)
      : routes_{routes},
        options_{options},
        seed_times_{routes.items_for(seeds, options.seed_times).times},
        distinct_{numbering_for(routes, seeds.values(), fanouts)},
        found_{.seeds = seeds.values()} {
    if (options.timestamp && seed_times_.size() > 0)
      throw input_error{"give either `timestamp` or `seed_times`, not both"};
    if (options.disjoint || options.seed_times.values().size() > 0) {
      disjoint_.emplace(found_.nodes = seeds.values());
      std::iota(found_.seeds.mutable_values().begin(), found_.seeds.mutable_values().end(), 0);
    } else {
      distinct_.make_room(found_.seeds.size());
      distinct_.renumber(found_.seeds.mutable_values());
      found_.nodes = distinct_.ids();
    }
  }

  void add_hop(const query& asking) {
    const auto& what = std::get<edge_query>(asking);
    const std::int64_t first =
        options_.only_new_nodes ? std::exchange(expanded_, std::ssize(found_.nodes)) : 0;
    const integers ids = found_.nodes.slice(first, std::ssize(found_.nodes));
    const items sources{ids, routes_.times_for(ids.size(), times_from(first))};
    const std::size_t edge_bytes = (what.is_narrow ? 4 : 8) +
                                   (what.details == edge_details::none         ? 0
                                    : what.details == edge_details::with_times ? 16
                                                                               : 8) +
                                   row_bytes_of(what.features);
    // Only with one fanout for all types is the most that the sources can give near what they will.
    const bool is_in_parts = what.fanouts.empty() && what.count != every_edge;
    if (is_in_parts)
      check_result_size(sources.size(), what.count * std::max<std::size_t>(edge_bytes, sizeof(std::int64_t)));
    const answer whole = is_in_parts ? answer{} : routes_.ask(sources, asking);
    hop_builder hop{first, is_in_parts ? sources.size() * what.count : whole.columns[0].size(), what,
                    distinct_, disjoint_ ? &*disjoint_ : nullptr};
    if (is_in_parts) {
      routes_.ask_in_parts(sources, asking, what.count * edge_bytes + 1,
                           [&](const answer& part) { hop.add(part); });
    } else {
      hop.add(whole);
    }
    std::move(hop).finish(found_);
  }

  subgraph finish() && {
    if (!options_.features.empty())
      found_.features =
          dense_node_features(routes_, found_.nodes, options_.features, options_.feature_type, times_from(0));
    if (disjoint_) found_.origins = integers::from(disjoint_->origins);
    return std::move(found_);
  }

private:
  /// For the nodes from `first` on.
  timestamps times_from(std::size_t first) const {
    if (seed_times_.size() == 0)
      return options_.timestamp ? timestamps{options_.timestamp->value()} : timestamps{};
    const auto origins = std::span{disjoint_->origins}.subspan(first);
    return numbers_of(origins, [&](std::int64_t seed, std::size_t) { return seed_times_[seed]; });
  }

  const router& routes_;
  const subgraph_options& options_;
  integers seed_times_;
  numbering distinct_;
  subgraph found_;
  std::optional<disjoint_nodes> disjoint_;
  std::int64_t expanded_ = 0;
};

}  // namespace

subgraph client::sample_subgraph(const node_ids& seeds, const fanout_list& fanouts,
                                 const subgraph_options& options) const {
  if (options.strategy == sampling::ppr)
    throw input_error{"ppr gives no edges, so it cannot sample a subgraph"};
  const std::uint64_t seed = seed_or_fresh(options.seed);
  return with_router([&](const router& routes) {
    require_times_for(options.strategy, routes.info());
    subgraph_sampler sampler{routes, seeds, fanouts, options};
    for (std::size_t hop = 0; edge_query & each : hop_queries(routes, fanouts, options)) {
      each.seed = detail::random_stream{seed, hop++}.bits();
      sampler.add_hop(std::move(each));
    }
    return std::move(sampler).finish();
  });
}

}  // namespace troupe::graph
