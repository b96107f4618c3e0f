#include "shards/shard.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "troupe/detail/invariant.hpp"

namespace troupe::graph::internal {
namespace {

/// Consecutive edges of one bucket.
struct edge_run {
  const bucket* home;
  std::size_t first;
  std::size_t count;
};

/// Appends the runs among a row's edges that have one of `types`. Returns how many edges those hold.
std::size_t find_runs(const edge_run& all, const std::vector<std::int64_t>& types,
                      std::vector<edge_run>& runs) {
  const auto stored = all.home->edge_types.subspan(all.first, all.count);
  std::size_t found = 0;
  for (auto first = stored.begin(); first != stored.end();) {
    const auto last = std::upper_bound(first, stored.end(), *first);
    if (std::binary_search(types.begin(), types.end(), *first)) {
      runs.push_back(
          {all.home, all.first + (first - stored.begin()), static_cast<std::size_t>(last - first)});
      found += runs.back().count;
    }
    first = last;
  }
  return found;
}

template <class T>
tensor<T> concatenate(const std::vector<edge_run>& runs, std::size_t total,
                      mapped<T> bucket_arrays<mapped>::*array) {
  auto joined = tensor<T>::uninitialized({total});
  T* out = joined.mutable_values().data();
  for (const edge_run& run : runs) out = std::copy_n((run.home->*array).data() + run.first, run.count, out);
  return joined;
}

std::span<const std::byte> node_value(const bucket& home, std::uint32_t row, std::int64_t id, dtype type) {
  for (const column<mapped>& form : home.node_columns_of(id)) {
    const auto value = value_of(form, row);
    if (value.empty()) continue;
    if (readable_as(form.feature, type)) return value;
    throw input_error{fmt::format("feature {} of node {} is {}, so it cannot be read as dense {}", id,
                                  home.ids[row], to_string(form.feature), name_of(type))};
  }
  return {};
}

}  // namespace

void check_result_size(std::uint64_t count, std::uint64_t item_bytes) {
  if (item_bytes > 0 && count > result_bytes_max / item_bytes) {
    throw input_error{fmt::format("the result would be larger than {} GiB; ask for less at a time",
                                  result_bytes_max >> 30)};
  }
}

void shard::open() {
  if (!buckets_.empty()) return;
  std::vector<std::optional<bucket>> opened(spec_.buckets.size());
  for (std::uint32_t number = 0; number < opened.size(); ++number) {
    if (shard_of(number, spec_.shard_count) != spec_.number) continue;
    opened[number].emplace(std::filesystem::path{spec_.folder} / bucket_file_name(number),
                           spec_.buckets[number]);
  }
  buckets_ = std::move(opened);
}

const bucket& shard::bucket_at(std::uint32_t number) const {
  detail::invariant(number < buckets_.size() && buckets_[number],
                    "a shard is asked only about its own buckets");
  return *buckets_[number];
}

template <class Visit>
void shard::for_each_row(const std::vector<std::int64_t>& ids, const Visit& visit) {
  open();
  // On a large graph every probe of an index misses the cache, so several are kept under way.
  constexpr std::size_t lead = 8;
  const auto home_of = [&](std::int64_t id) -> auto& { return bucket_at(bucket_of(id, buckets_.size())); };
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i + lead < ids.size()) home_of(ids[i + lead]).prefetch(ids[i + lead]);
    const bucket& home = home_of(ids[i]);
    if (const auto row = home.row_of(ids[i])) visit(i, home, *row);
  }
}

any_tensor shard::node_features(const std::vector<std::int64_t>& ids, const std::vector<feature>& features,
                                dtype type) {
  const std::size_t value_bytes = size_of(type);
  std::size_t width = 0;
  for (const feature& each : features) width += each.width;

  any_tensor result = any_tensor::zeros(type, {ids.size(), width});
  std::byte* const rows = result.mutable_bytes().data();
  for_each_row(ids, [&](std::size_t position, const bucket& home, std::uint32_t row) {
    std::byte* out = rows + position * width * value_bytes;
    for (const feature& each : features) {
      const auto value = node_value(home, row, each.id, type);
      const std::size_t room = each.width * value_bytes;
      std::copy_n(value.data(), std::min(value.size(), room), out);
      out += room;
    }
  });
  return result;
}

neighbor_list shard::neighbors(const std::vector<std::int64_t>& ids,
                               const std::optional<std::vector<std::int64_t>>& types) {
  auto counts = tensor<std::uint64_t>::zeros({ids.size()});
  const std::span<std::uint64_t> count_of = counts.mutable_values();
  std::vector<edge_run> runs;
  std::size_t total = 0;
  for_each_row(ids, [&](std::size_t position, const bucket& home, std::uint32_t row) {
    const edge_run all{&home, home.edge_offsets[row], home.edge_offsets[row + 1] - home.edge_offsets[row]};
    count_of[position] = types ? find_runs(all, *types, runs) : runs.emplace_back(all).count;
    total += count_of[position];
    check_result_size(total, neighbor_bytes);
  });
  return {.ids = concatenate<std::int64_t>(runs, total, &bucket::edge_targets),
          .weights = concatenate<float>(runs, total, &bucket::edge_weights),
          .types = concatenate<std::int32_t>(runs, total, &bucket::edge_types),
          .counts = std::move(counts)};
}

std::vector<std::int64_t> shard::drawn_nodes(const node_draws& draws) {
  open();
  std::vector<std::int64_t> ids(draws.rows.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const bucket& home = bucket_at(draws.buckets[i]);
    std::uint32_t row = draws.rows[i];
    if (!draws.coins.empty() && draws.coins[i] >= home.aliases[row].threshold)
      row = home.aliases[row].alternative;
    ids[i] = home.ids[row];
  }
  return ids;
}

}  // namespace troupe::graph::internal
