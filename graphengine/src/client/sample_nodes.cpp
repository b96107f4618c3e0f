#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <unordered_map>

#include "client/fan_out.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::graph {
namespace {

using namespace internal;

constexpr std::int64_t sample_size_max = std::int64_t{1} << 26;

struct pick {
  const stratum* from;
  std::uint64_t offset;
};

/// The nodes of some types, numbered from 0 through their strata.
class population {
public:
  population(const std::vector<stratum>& strata, const type_set& types, bool weighted) {
    for (const stratum& each : strata) {
      if (!types.contains(each.type) || (weighted && each.weight == 0)) continue;
      strata_.push_back(&each);
      counts_before_.push_back(size() + each.count);
      weights_before_.push_back(weights_before_.back() + each.weight);
    }
  }

  std::uint64_t size() const { return counts_before_.back(); }

  pick at(std::uint64_t rank) const {
    const std::size_t i = place_of(counts_before_, rank);
    return {strata_[i], rank - counts_before_[i]};
  }

  /// A stratum by its weight, and an entry of its alias table.
  pick by_weight(detail::random_stream& random) const {
    const stratum* from = strata_[place_of(weights_before_, random.unit() * weights_before_.back())];
    return {from, random.below(from->count)};
  }

private:
  /// Leaves the last sum out of the search, in case rounding reaches it.
  template <class T>
  static std::size_t place_of(const std::vector<T>& sums, T point) {
    return std::upper_bound(sums.begin(), sums.end() - 1, point) - sums.begin() - 1;
  }

  std::vector<const stratum*> strata_;
  std::vector<std::uint64_t> counts_before_{0};
  std::vector<double> weights_before_{0};
};

/// The front of a Fisher-Yates shuffle of `[0, size)`. It stores only the entries that have moved, so a draw
/// costs the same however large the graph is.
class lazy_shuffle {
public:
  explicit lazy_shuffle(std::uint64_t size) : left_{size} {}

  std::uint64_t next(detail::random_stream& random) {
    const std::uint64_t slot = random.below(left_--);
    const std::uint64_t drawn = at(slot);
    moved_[slot] = at(left_);
    return drawn;
  }

private:
  std::uint64_t at(std::uint64_t slot) const {
    const auto found = moved_.find(slot);
    return found == moved_.end() ? slot : found->second;
  }

  std::uint64_t left_;
  std::unordered_map<std::uint64_t, std::uint64_t> moved_;
};

std::uint64_t fresh_seed() {
  std::random_device entropy;
  return std::uint64_t{entropy()} << 32 | entropy();
}

}  // namespace

node_sample client::sample_nodes(number<std::int64_t> size, const type_set& types,
                                 const sample_options& options) const {
  const internal::catalog& graph = catalog();
  const bool weighted = options.strategy == sampling::weighted;
  const bool distinct = options.strategy == sampling::without_replacement;
  const population nodes{graph.strata, types, weighted};
  const auto refuse = [&](std::string_view reason) {
    throw input_error{fmt::format("cannot sample {} nodes of the types [{}]: {}", size.value(),
                                  fmt::join(types.values(), ", "), reason)};
  };
  if (size < 1 || size > sample_size_max)
    refuse(fmt::format("the size must be from 1 to {}", sample_size_max));
  if (types.values().empty() || node_count(types) == 0) refuse("the graph has none");
  if (nodes.size() == 0) refuse("all their weights are 0");
  if (distinct && static_cast<std::uint64_t>(size) > nodes.size()) {
    refuse(fmt::format("without replacement there are only {}", nodes.size()));
  }

  node_sample sample{tensor<std::int64_t>::uninitialized({size}),
                     tensor<std::int32_t>::uninitialized({size})};
  const std::uint64_t seed = options.seed ? options.seed->value() : fresh_seed();
  lazy_shuffle shuffle{nodes.size()};
  node_draws draws;
  for (std::size_t position = 0; std::int32_t & type : sample.types.mutable_values()) {
    detail::random_stream random{seed, position++};
    const auto [from, offset] = weighted
                                    ? nodes.by_weight(random)
                                    : nodes.at(distinct ? shuffle.next(random) : random.below(nodes.size()));
    type = from->type;
    draws.buckets.push_back(from->bucket);
    draws.rows.push_back(from->first_row + offset);
    if (weighted) draws.coins.push_back(random.unit());
  }

  const routing routes{graph, draws.buckets};
  const auto parts = routes.ask<&shard::drawn_nodes>([&](std::size_t shard) {
    return node_draws{routes.select(shard, draws.buckets), routes.select(shard, draws.rows),
                      weighted ? routes.select(shard, draws.coins) : std::vector<double>{}};
  });
  const std::span<std::int64_t> ids = sample.ids.mutable_values();
  for (std::size_t shard = 0; shard < parts.size(); ++shard) {
    for (std::size_t i = 0; i < parts[shard].size(); ++i) ids[routes.positions(shard)[i]] = parts[shard][i];
  }
  return sample;
}

}  // namespace troupe::graph
