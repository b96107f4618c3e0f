// Samples one hop around nodes, into padded rows.

#include "client/link.hpp"
#include "client/names.hpp"
#include "sampling/page_rank.hpp"
#include "sampling/strategies.hpp"

namespace troupe::graph {
namespace {

using namespace internal;

template <class T>
tensor<T> padded(const any_tensor& column, const tensor<std::uint64_t>& counts, std::size_t width, T filler) {
  const tensor<T> packed = column.as<T>();
  if (packed.size() == counts.size() * width) return packed.reshape({counts.size(), width});
  auto rows = tensor<T>::uninitialized({counts.size(), width});
  const T* in = packed.data();
  T* out = rows.mutable_values().data();
  for (const std::uint64_t count : counts)
    out = std::fill_n(std::copy_n(std::exchange(in, in + count), count, out), width - count, filler);
  return rows;
}

}  // namespace

neighbor_sample client::sample_neighbors(const node_ids& nodes, const type_set& edge_types,
                                         const neighbor_options& options) const {
  return with_router([&](const router& routes) -> neighbor_sample {
    const items asked = routes.items_for(nodes, options.timestamps);
    const std::int64_t count = within("count", options.count, 0, count_max);
    check_result_size(asked.size(), count * sizeof(std::int64_t));
    const type_filter types = edge_filter(routes.info(), edge_types);
    if (options.strategy == sampling::ppr) return best_by_page_rank(routes, asked, types, options);
    require_times_for(options.strategy, routes.info());
    const bool has_times = routes.info().temporal;
    const auto [columns, counts] = routes.ask(
        asked, edge_query{types, has_times ? edge_details::with_times : edge_details::weights_and_types,
                          options.strategy, count, seed_or_fresh(options.seed)});
    return {padded<std::int64_t>(columns[0], *counts, count, options.default_node),
            padded(columns[1], *counts, count, static_cast<float>(options.default_weight)),
            padded<std::int32_t>(columns[2], *counts, count, options.default_edge_type), *counts,
            has_times ? padded<std::int64_t>(columns[3], *counts, count, -1) : integers{}};
  });
}

}  // namespace troupe::graph
