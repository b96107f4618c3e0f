// The queries that take node ids: each shard answers for its own, and the answers are put back in order.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "client/fan_out.hpp"

namespace troupe::graph {
namespace {

using namespace internal;

/// Refuses a feature that no node has in a form that fits. If some do, shards check node by node.
void check_readable(const std::vector<feature_info>& stored, std::int64_t id, dtype type) {
  const std::span forms{std::ranges::lower_bound(stored, id, {}, &feature_info::id),
                        std::ranges::upper_bound(stored, id, {}, &feature_info::id)};
  if (forms.empty() || std::ranges::any_of(forms, [&](auto& form) { return readable_as(form, type); }))
    return;
  throw input_error{fmt::format("node feature {} is {}, so it cannot be read as dense {}", id,
                                to_string(forms.front()), name_of(type))};
}

neighbor_list find_neighbors(const catalog& graph, const node_ids& nodes,
                             const std::optional<std::vector<std::int64_t>>& types) {
  const routing routes{graph, nodes.values()};
  const std::vector<neighbor_list> parts = routes.ask<&shard::neighbors>(
      [&](std::size_t shard) { return routes.select(shard, nodes.values()); }, types);

  auto counts = tensor<std::uint64_t>::uninitialized({nodes.values().size()});
  const std::span<std::uint64_t> count_at = counts.mutable_values();
  for (std::size_t shard = 0; shard < parts.size(); ++shard) {
    const std::uint64_t* count = parts[shard].counts.data();
    for (const std::size_t position : routes.positions(shard)) count_at[position] = *count++;
  }
  std::vector<std::uint64_t> starts(count_at.size() + 1);
  std::partial_sum(count_at.begin(), count_at.end(), starts.begin() + 1);
  check_result_size(starts.back(), neighbor_bytes);

  const auto merge = [&]<class T>(tensor<T> neighbor_list::*array) {
    auto merged = tensor<T>::uninitialized({starts.back()});
    T* const out = merged.mutable_values().data();
    for (std::size_t shard = 0; shard < parts.size(); ++shard) {
      const T* in = (parts[shard].*array).data();
      for (const std::size_t position : routes.positions(shard)) {
        std::copy_n(in, count_at[position], out + starts[position]);
        in += count_at[position];
      }
    }
    return merged;
  };
  return {merge(&neighbor_list::ids), merge(&neighbor_list::weights), merge(&neighbor_list::types), counts};
}

}  // namespace

any_tensor client::node_features(const node_ids& nodes, const feature_list& features, dtype type) const {
  const internal::catalog& graph = catalog();
  std::size_t width = 0;
  for (const feature& each : features.values()) {
    if (each.width < 0) {
      throw input_error{fmt::format("the width of feature {} must be 0 or more, not {}", each.id.value(),
                                    each.width.value())};
    }
    check_readable(graph.info.node_features, each.id, type);
    width += each.width;
    check_result_size(width, size_of(type));
  }
  const std::size_t rows = nodes.values().size();
  const std::size_t row_bytes = width * size_of(type);
  check_result_size(rows, row_bytes);

  const routing routes{graph, nodes.values()};
  const std::vector<any_tensor> parts = routes.ask<&shard::node_features>(
      [&](std::size_t shard) { return routes.select(shard, nodes.values()); }, features.values(), type);
  if (parts.size() == 1 && rows > 0) return parts.front();

  any_tensor result = any_tensor::uninitialized(type, {rows, width});
  std::byte* const out = result.mutable_bytes().data();
  for (std::size_t shard = 0; shard < parts.size(); ++shard) {
    const std::byte* in = parts[shard].bytes().data();
    for (const std::size_t position : routes.positions(shard)) {
      std::copy_n(in, row_bytes, out + position * row_bytes);
      in += row_bytes;
    }
  }
  return result;
}

neighbor_list client::neighbors(const node_ids& nodes) const {
  return find_neighbors(catalog(), nodes, std::nullopt);
}

neighbor_list client::neighbors(const node_ids& nodes, const type_set& edge_types) const {
  return find_neighbors(catalog(), nodes, edge_types.values());
}

}  // namespace troupe::graph
