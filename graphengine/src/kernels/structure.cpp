#include "convert/stored_records.hpp"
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
      is_found = is_found || find_edge(each, asked.targets[node.item], asked.time(node.item));
    });
    return is_found;
  });
}

answer run(const bucket_set& buckets, const items& asked, const bucket_query&) {
  std::string bytes;
  auto counts = tensor<std::uint64_t>::uninitialized({asked.size()});
  for (std::size_t item = 0; const draw& each : asked.all_draws()) {
    const std::size_t before = bytes.size();
    for (const bucket* layer = buckets[each.bucket].get(); layer; layer = layer->below())
      for_each_edge(*layer, [&](const record& edge) { append_record(bytes, edge); });
    counts.mutable_values()[item++] = bytes.size() - before;
  }
  return {{any_tensor{dtype::uint8, {bytes.size()}, detail::buffer::copy_of(detail::bytes_of(bytes))}},
          std::move(counts)};
}

}  // namespace troupe::graph::internal
