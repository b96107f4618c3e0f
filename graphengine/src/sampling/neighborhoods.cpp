// Samples around nodes: one hop into padded rows, or several into a subgraph.

#include <numeric>

#include "sampling/numbering.hpp"
#include "sampling/page_rank.hpp"
#include "troupe/detail/random.hpp"
#include "troupe/graph/client.hpp"

namespace troupe::graph {
namespace {

using namespace internal;

constexpr std::int64_t count_max = 1 << 20;

void require_times_for(sampling strategy, const summary& graph) {
  if (strategy == sampling::last_n && !graph.temporal)
    throw input_error{"last_n needs a graph that has times"};
}

/// The edges of each source, which lie either end to end or at the start of rows of one width.
class found_edges {
public:
  explicit found_edges(answer found)
      : columns_{std::move(found.columns)},
        counts_{found.counts ? *found.counts : columns_.back().as<std::uint64_t>()},
        width_{found.counts ? 0 : static_cast<std::size_t>(columns_[0].shape()[1])},
        size_{std::reduce(counts_.begin(), counts_.end())} {}

  std::size_t size() const { return size_; }

  /// Calls `visit(source, first, count)` with the places of each source's edges in the columns.
  template <class Visit>
  void for_each_source(const Visit& visit) const {
    for (std::size_t source = 0, first = 0; source < counts_.size(); ++source) {
      visit(source, first, counts_[source]);
      first += width_ > 0 ? width_ : counts_[source];
    }
  }

  template <class T>
  tensor<T> packed(std::size_t column) const {
    const tensor<T> in = columns_[column].as<T>();
    auto all = tensor<T>::uninitialized({size_});
    T* out = all.mutable_values().data();
    for_each_source([&](auto, auto first, auto count) { out = std::copy_n(in.data() + first, count, out); });
    return all;
  }

private:
  std::vector<any_tensor> columns_;
  tensor<std::uint64_t> counts_;
  std::size_t width_;
  std::size_t size_;
};

subgraph::hop renumbered(const found_edges& edges, numbering& nodes) {
  subgraph::hop hop{integers::uninitialized({edges.size()}), edges.packed<std::int64_t>(0)};
  std::int64_t* sources = hop.sources.mutable_values().data();
  edges.for_each_source(
      [&](std::size_t source, auto, std::size_t count) { sources = std::fill_n(sources, count, source); });
  nodes.renumber(hop.targets.mutable_values());
  hop.nodes = std::ssize(nodes.ids());
  return hop;
}

}  // namespace

neighbor_sample client::sample_neighbors(const node_ids& nodes, const type_set& edge_types,
                                         const neighbor_options& options) const {
  const items asked = router().items_for(nodes, options.timestamps);
  const std::size_t count = within("count", options.count, 0, count_max);
  check_result_size(asked.size(), count * sizeof(std::int64_t));
  if (options.strategy == sampling::ppr)
    return best_by_page_rank(router(), asked, filter_of(edge_types), options);
  require_times_for(options.strategy, info());
  const sample_query what{filter_of(edge_types),
                          info().temporal ? edge_details::with_times : edge_details::weights_and_types,
                          options.strategy,
                          count,
                          seed_or_fresh(options.seed),
                          options.default_node,
                          static_cast<float>(options.default_weight),
                          options.default_edge_type};
  const std::vector<any_tensor> columns = router().ask(asked, what).columns;
  return {columns[0].as<std::int64_t>(), columns[1].as<float>(), columns[2].as<std::int32_t>(),
          columns.back().as<std::uint64_t>(), info().temporal ? columns[3].as<std::int64_t>() : integers{}};
}

subgraph client::sample_subgraph(const node_ids& seeds, const std::vector<int>& fanouts,
                                 const subgraph_options& options) const {
  if (options.strategy == sampling::ppr)
    throw input_error{"ppr gives no edges, so it cannot sample a subgraph"};
  require_times_for(options.strategy, info());
  const timestamps time = options.timestamp ? timestamps{options.timestamp->value()} : timestamps{};
  const type_filter types = filter_of(options.edge_types);
  const edge_details details = options.edge_details ? edge_details::weights_and_types : edge_details::none;
  const std::uint64_t seed = seed_or_fresh(options.seed);

  numbering nodes;
  subgraph found{.seeds = seeds.values()};
  nodes.renumber(found.seeds.mutable_values());
  for (const int fanout : fanouts) {
    query what = neighbor_query{types, details};
    if (within("a fanout", fanout, -1, count_max) >= 0) {
      what = sample_query{types, details, options.strategy, static_cast<std::size_t>(fanout),
                          detail::random_stream{seed, found.hops.size()}.bits()};
    }
    const found_edges edges{router().ask(router().items_for(nodes.ids(), time), what)};
    subgraph::hop& hop = found.hops.emplace_back(renumbered(edges, nodes));
    if (!options.edge_details) continue;
    hop.weights = edges.packed<float>(1);
    hop.types = edges.packed<std::int32_t>(2);
  }
  found.nodes = nodes.ids();
  if (!options.features.empty())
    found.features = node_features(found.nodes, options.features, options.feature_type, time);
  return found;
}

}  // namespace troupe::graph
