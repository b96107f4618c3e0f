// Draws from all the nodes or edges of some types. The client picks a stratum and a point in it, so the
// result does not depend on the number of shards.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "client/link.hpp"
#include "client/names.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::graph {
namespace {

using namespace internal;
using detail::random_stream;

constexpr std::int64_t sample_size_max = std::int64_t{1} << 26;

struct pick {
  const stratum* from;
  std::uint64_t point;
};

/// The items of some types, numbered from 0 through their strata.
class population {
public:
  population(const std::vector<stratum>& strata, const type_filter& types) {
    for (const stratum& each : strata) {
      if (!admits(types, each.type)) continue;
      strata_.push_back(&each);
      counts_before_.push_back(size() + each.count);
      weights_before_.push_back(weight() + each.weight);
    }
  }

  std::uint64_t size() const { return counts_before_.back(); }
  double weight() const { return weights_before_.back(); }

  pick at(std::uint64_t rank) const {
    const std::size_t i = place_of(counts_before_, rank);
    return {strata_[i], rank - counts_before_[i]};
  }

  pick by_weight(random_stream& random) const {
    const stratum* from = strata_[place_of(weights_before_, random.unit() * weight())];
    return {from, random.bits()};
  }

private:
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

  std::uint64_t next(random_stream& random) {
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

std::optional<std::string> obstacle(const population& all, std::int64_t size, sampling strategy) {
  if (size < 1 || size > sample_size_max)
    return fmt::format("the size must be from 1 to {}", sample_size_max);
  if (strategy > sampling::without_replacement) return "that strategy applies only to neighbours";
  if (all.size() == 0) return "the graph has none";
  if (strategy == sampling::weighted && all.weight() == 0) return "all their weights are 0";
  if (strategy == sampling::without_replacement && std::cmp_greater(size, all.size()))
    return fmt::format("without replacement there are only {}", all.size());
  return std::nullopt;
}

population population_of(const router& routes, bool is_of_edges, const type_set& types) {
  const local_view& view = routes.view();
  return is_of_edges ? population{view.edge_strata, edge_filter(view.info, types)}
                     : population{view.node_strata, node_filter(view.info, types)};
}

/// Asks for `size` items, of which `pick_at` gives each in turn.
integers look_up(const router& routes, const draw_query& what, std::size_t size, const auto& pick_at) {
  items asked{.draws = integers::uninitialized({size, sizeof(draw) / sizeof(std::int64_t)})};
  auto* const draws = reinterpret_cast<draw*>(asked.draws.mutable_bytes().data());
  for (std::size_t position = 0; position < size; ++position) {
    const auto [from, point] = pick_at(position);
    draws[position] = {from->bucket, from->type, from->first_entry, from->entries, point};
  }
  return routes.ask(asked, what).columns[0].template as<std::int64_t>();
}

integers everything(const router& routes, bool is_of_edges, const type_set& types) {
  constexpr std::uint64_t items_at_once = 1 << 20;
  const population all = population_of(routes, is_of_edges, types);
  check_result_size(all.size(), (is_of_edges ? 3 : 1) * sizeof(std::int64_t));
  auto found = integers::uninitialized(is_of_edges ? extents{all.size(), 3} : extents{all.size()});
  std::int64_t* out = found.mutable_values().data();
  for (std::uint64_t first = 0; first < all.size(); first += items_at_once) {
    const auto pick_at = [&](std::size_t position) { return all.at(first + position); };
    out = std::ranges::copy(
              look_up(routes, {is_of_edges}, std::min(items_at_once, all.size() - first), pick_at), out)
              .out;
  }
  return found;
}

/// With `is_of_edges`, the result's ids are rows of source, target and type.
node_sample sample(const router& routes, bool is_of_edges, std::int64_t size, const type_set& types,
                   const sample_options& options) {
  const population all = population_of(routes, is_of_edges, types);
  if (const auto reason = obstacle(all, size, options.strategy)) {
    throw input_error{fmt::format("cannot sample {} {}{}: {}", size, is_of_edges ? "edges" : "nodes",
                                  types.is_all()
                                      ? ""
                                      : fmt::format(" of the types [{}{}]", fmt::join(types.values(), ", "),
                                                    fmt::join(types.names(), ", ")),
                                  *reason)};
  }
  const bool is_weighted = options.strategy == sampling::weighted;
  const bool is_distinct = options.strategy == sampling::without_replacement;
  const std::uint64_t seed = seed_or_fresh(options.seed);
  lazy_shuffle shuffle{all.size()};
  auto drawn_types = tensor<std::int32_t>::uninitialized({size});
  integers ids = look_up(routes, {is_of_edges, is_weighted}, size,
                         [&, out = drawn_types.mutable_values()](std::size_t position) {
                           random_stream random{seed, position};
                           const pick drawn = is_weighted ? all.by_weight(random)
                                                          : all.at(is_distinct ? shuffle.next(random)
                                                                               : random.below(all.size()));
                           out[position] = drawn.from->type;
                           return drawn;
                         });
  return {std::move(ids), std::move(drawn_types)};
}

integers negatives_of(const router& routes, const node_ids& nodes, std::int64_t count,
                      const negative_options& options) {
  constexpr int rounds_max = 64;
  if (options.strategy > sampling::uniform) throw input_error{"negatives are drawn `uniform` or `weighted`"};
  const items sources = routes.items_for(nodes, options.timestamps);
  const std::size_t width =
      within("count", count, 0, sample_size_max / std::max<std::int64_t>(sources.size(), 1));
  const std::uint64_t seed = seed_or_fresh(options.seed);
  std::vector<std::int64_t> negatives(sources.size() * width, options.default_node);
  std::vector<std::size_t> open_slots(negatives.size());
  std::iota(open_slots.begin(), open_slots.end(), 0);

  for (int round = 0; round < rounds_max && !open_slots.empty(); ++round) {
    std::vector<std::size_t> rows = open_slots;
    for (std::size_t& each : rows) each /= width;
    items pairs = sources.select(rows);
    pairs.targets = sample(routes, false, std::ssize(rows), options.node_types,
                           {options.strategy, random_stream{seed, round}.bits()})
                        .ids;
    const auto is_edge = routes.ask(pairs, adjacency_query{edge_filter(routes.info(), options.edge_types)})
                             .columns[0]
                             .as<bool>();
    for (std::size_t i = 0; const std::size_t slot : std::exchange(open_slots, {})) {
      if (is_edge[i] || pairs.targets[i] == pairs.ids[i]) {
        open_slots.push_back(slot);
      } else {
        negatives[slot] = pairs.targets[i];
      }
      ++i;
    }
  }
  return integers::from(negatives, {sources.size(), width});
}

}  // namespace

node_sample client::sample_nodes(number<std::int64_t> size, const type_set& types,
                                 const sample_options& options) const {
  return with_router([&](const router& routes) { return sample(routes, false, size, types, options); });
}

tensor<std::int64_t> client::sample_edges(number<std::int64_t> size, const type_set& types,
                                          const sample_options& options) const {
  return with_router([&](const router& routes) { return sample(routes, true, size, types, options).ids; });
}

tensor<std::int64_t> client::sample_negatives(const node_ids& nodes, number<std::int64_t> count,
                                              const negative_options& options) const {
  return with_router([&](const router& routes) { return negatives_of(routes, nodes, count, options); });
}

tensor<std::int64_t> client::all_nodes(const type_set& types) const {
  integers ids = with_router([&](const router& routes) { return everything(routes, false, types); });
  std::ranges::sort(ids.mutable_values());
  return ids;
}

tensor<std::int64_t> client::all_edges(const type_set& types) const {
  return with_router([&](const router& routes) { return everything(routes, true, types); });
}

}  // namespace troupe::graph
