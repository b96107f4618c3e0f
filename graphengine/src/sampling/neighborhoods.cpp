// Samples around nodes: one hop into padded rows, or several into a subgraph.

#include <numeric>

#include "format/numbering.hpp"
#include "kernels/blocks.hpp"
#include "parallel.hpp"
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

/// Collects the edges of one hop, as the answers for its sources come in order.
class hop_builder {
public:
  hop_builder(const integers& reached, std::size_t edges_max, std::uint64_t greatest_id, bool has_details)
      : nodes_{reached, edges_max, greatest_id},
        hop_{integers::uninitialized({edges_max}), integers::uninitialized({edges_max}), 0,
             tensor<float>::uninitialized({has_details ? edges_max : 0}),
             tensor<std::int32_t>::uninitialized({has_details ? edges_max : 0})} {}

  void add(const answer& found) {
    const auto counts = found.counts ? *found.counts : found.columns.back().as<std::uint64_t>();
    // A sample has rows of one width, and whole lists lie end to end.
    const std::size_t width = found.counts ? 0 : found.columns[0].shape()[1];
    const auto append = [&]<class T>(tensor<T>& to, const any_tensor& column) {
      const T* in = reinterpret_cast<const T*>(column.bytes().data());
      T* out = to.mutable_values().data() + size_;
      for (const std::uint64_t count : counts)
        out = std::copy_n(std::exchange(in, in + std::max(width, count)), count, out);
    };
    append(hop_.targets, found.columns[0]);
    if (hop_.weights.size() > 0) {
      append(hop_.weights, found.columns[1]);
      append(hop_.types, found.columns[2]);
    }
    const std::size_t first = size_;
    std::int64_t* const sources = hop_.sources.mutable_values().data();
    for (const std::uint64_t count : counts)
      size_ = std::fill_n(sources + size_, count, next_source_++) - sources;
    nodes_.renumber(hop_.targets.mutable_values().subspan(first, size_ - first));
  }

  void finish(subgraph& whole) && {
    const auto filled = [&](const auto& all) { return all.slice(0, std::min(size_, all.size())); };
    whole.nodes = nodes_.ids();
    whole.hops.push_back({filled(hop_.sources), filled(hop_.targets), std::ssize(whole.nodes),
                          filled(hop_.weights), filled(hop_.types)});
  }

private:
  numbering nodes_;
  subgraph::hop hop_;
  std::size_t size_ = 0;
  std::int64_t next_source_ = 0;
};

/// Numbering is single-threaded. So when no remote call is needed, other threads sample ahead of it.
void sample_in_parts(const router& routes, const items& sources, const query& what, hop_builder& hop) {
  std::vector<answer> parts((sources.size() + items_per_thread - 1) / items_per_thread);
  const auto sample = [&](std::size_t part) {
    std::vector<std::size_t> places(std::min(items_per_thread, sources.size() - part * items_per_thread));
    std::iota(places.begin(), places.end(), part * items_per_thread);
    parts[part] = routes.ask(sources.select(places), what);
  };
  make_ahead(parts.size(), sample, [&](std::size_t part) { hop.add(std::exchange(parts[part], {})); });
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

  std::uint64_t greatest_id = router().known().stored.greatest_target;
  for (const std::uint64_t id : seeds.values()) greatest_id = std::max(greatest_id, id);
  subgraph found{.seeds = seeds.values()};
  numbering distinct{{}, found.seeds.size(), greatest_id};
  distinct.renumber(found.seeds.mutable_values());
  found.nodes = distinct.ids();

  for (const int fanout : fanouts) {
    const items sources = router().items_for(found.nodes, time);
    const std::size_t count = std::max<std::int64_t>(within("a fanout", fanout, -1, count_max), 0);
    check_result_size(sources.size(), count * sizeof(std::int64_t));
    const query what = fanout < 0 ? query{neighbor_query{types, details}}
                                  : sample_query{types, details, options.strategy, count,
                                                 detail::random_stream{seed, found.hops.size()}.bits()};
    const bool is_in_parts = fanout >= 0 && router().is_all_local() && sources.size() > items_per_thread;
    const answer whole = is_in_parts ? answer{} : router().ask(sources, what);
    hop_builder hop{found.nodes, is_in_parts ? sources.size() * count : whole.columns[0].size(), greatest_id,
                    options.edge_details};
    is_in_parts ? sample_in_parts(router(), sources, what, hop) : hop.add(whole);
    std::move(hop).finish(found);
  }
  if (!options.features.empty())
    found.features = node_features(found.nodes, options.features, options.feature_type, time);
  return found;
}

}  // namespace troupe::graph
