#include "kernels/edges.hpp"

namespace troupe::graph::internal {
namespace {

template <class T, class Compute>
answer for_each_id(const bucket_set& buckets, const items& asked, reads next, const Compute& compute) {
  auto results = tensor<T>::uninitialized({asked.size()});
  const std::span<T> out = results.mutable_values();
  for_each_block(buckets, asked.ids, next, [&](std::span<const located> block) {
    for (const located& node : block) out[node.item] = compute(node);
  });
  return {{std::move(results)}};
}

}  // namespace

answer run(const bucket_set& buckets, const items& asked, const node_type_query&) {
  return for_each_id<std::int32_t>(buckets, asked, reads::row, [](const located& node) {
    return node.slot ? node.home->types[node.slot->row] : no_type;
  });
}

answer run(const bucket_set& buckets, const items& asked, const degree_query& what) {
  return for_each_id<std::uint64_t>(buckets, asked, reads::edges, [&](const located& node) {
    std::uint64_t degree = 0;
    for_each_stretch(node, what.types, asked.time(node.item),
                     [&](const stretch& each) { degree += each.count; });
    return degree;
  });
}

answer run(const bucket_set& buckets, const items& asked, const adjacency_query& what) {
  return for_each_id<bool>(buckets, asked, reads::edges, [&](const located& node) {
    bool is_found = false;
    for_each_run(node, what.types, [&](const stretch& each) {
      is_found = is_found || find_edge(*node.home, each, asked.targets[node.item], asked.time(node.item));
    });
    return is_found;
  });
}

answer run(const bucket_set& buckets, const items& asked, const neighbor_query& what) {
  auto counts = run(buckets, asked, degree_query{what.types}).columns.front().as<std::uint64_t>();
  const std::vector<std::uint64_t> starts = starts_of(counts);
  edge_columns out{{starts.back()}, what.details};
  for_each_block(buckets, asked.ids, reads::edges, [&](std::span<const located> block) {
    for (const located& node : block) {
      std::size_t place = starts[node.item];
      for_each_stretch(node, what.types, asked.time(node.item), [&](const stretch& each) {
        out.set(std::exchange(place, place + each.count), *node.home, each.count, [&](std::uint32_t i) {
          return typed_edge{each.first + i, each.type};
        });
      });
    }
  });
  return {std::move(out).finish(), std::move(counts)};
}

}  // namespace troupe::graph::internal
