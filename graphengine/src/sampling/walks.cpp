// node2vec by rejection sampling: a step proposes neighbours by weight, and accepts one by its bias. This
// avoids fetching a hub's long neighbour list. A walk samples from the full list once that is cheaper.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "client/link.hpp"
#include "client/names.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::graph {
namespace {

using namespace internal;
using detail::random_stream;
using walk_list = std::vector<std::size_t>;

class walks {
public:
  walks(const router& routes, items starts, type_filter types, std::size_t length,
        const walk_options& options)
      : routes_{routes},
        starts_{std::move(starts)},
        types_{std::move(types)},
        width_{length + 1},
        options_{options},
        steps_(starts_.size() * width_, options.default_node) {
    for (std::size_t walk = 0; walk < starts_.size(); ++walk) steps_[walk * width_] = starts_.ids[walk];
  }

  integers take() && {
    walk_list going(starts_.size());
    std::iota(going.begin(), going.end(), 0);
    for (step_ = 1; step_ < width_ && !going.empty(); ++step_) {
      walk_list undecided = std::exchange(going, {});
      for (std::size_t effort = 1; !undecided.empty(); effort *= 4)
        undecided = decide(undecided, effort, going);
    }
    return integers::from(steps_, {starts_.size(), width_});
  }

private:
  /// Looks at up to `effort` edges for each walk, and returns the walks that are still undecided.
  walk_list decide(const walk_list& all, std::size_t effort, walk_list& moved) {
    constexpr std::size_t edges_at_once = std::size_t{1} << 20;
    const auto degrees =
        effort < 16 ? tensor<std::uint64_t>{}
                    : routes_.ask(nodes_of(all, 1), degree_query{types_}).columns[0].as<std::uint64_t>();
    walk_list undecided;
    for (std::size_t next = 0; next < all.size();) {
      walk_list narrow;
      walk_list wide;
      for (std::size_t edges = 0; next < all.size() && edges < edges_at_once; edges += effort, ++next)
        (degrees.size() > 0 && degrees[next] <= effort ? narrow : wide).push_back(all[next]);
      choose_exactly(narrow, moved);
      std::ranges::copy(propose(wide, effort, moved), std::back_inserter(undecided));
    }
    return undecided;
  }

  /// The nodes at which the walks in `some` were, `ago` steps ago.
  items nodes_of(const walk_list& some, std::size_t ago) const {
    items nodes = starts_.select(some);
    nodes.ids =
        numbers_of(some, [&](std::size_t walk, std::size_t) { return steps_[walk * width_ + step_ - ago]; });
    return nodes;
  }

  /// Each candidate's bias for the walk that owns it, as a fraction of the highest possible bias.
  std::vector<double> biases(const integers& candidates, const walk_list& owners) const {
    items pairs = nodes_of(owners, std::min<std::size_t>(step_, 2));
    pairs.targets = candidates;
    const auto is_near = step_ > 1 && options_.q != 1
                             ? routes_.ask(pairs, adjacency_query{types_}).columns[0].as<bool>()
                             : tensor<bool>::zeros({owners.size()});
    const double highest = std::max({1 / options_.p, 1.0, 1 / options_.q});
    std::vector<double> shares;
    for (std::size_t i = 0; i < owners.size(); ++i) {
      const bool is_back = candidates[i] == pairs.ids[i];
      const double bias = is_back ? 1 / options_.p : is_near[i] ? 1 : 1 / options_.q;
      shares.push_back(step_ > 1 ? bias / highest : is_back ? 0 : 1);  // The first step skips self-loops.
    }
    return shares;
  }

  void move(std::size_t walk, std::int64_t to, walk_list& moved) {
    steps_[walk * width_ + step_] = to;
    moved.push_back(walk);
  }

  /// Returns the walks that have neighbours, but accepted none.
  walk_list propose(const walk_list& some, std::size_t count, walk_list& moved) {
    if (some.empty()) return {};
    const std::uint64_t seed = random_stream{seed_, step_, count}.bits();
    const answer drawn =
        routes_.ask(nodes_of(some, 1),
                    edge_query{.types = types_, .count = static_cast<std::int64_t>(count), .seed = seed});
    const auto candidates = drawn.columns[0].as<std::int64_t>();
    const std::vector<std::uint64_t> starts = starts_of(*drawn.counts);
    walk_list owners;
    for (std::size_t i = 0; i < some.size(); ++i) owners.resize(starts[i + 1], some[i]);
    const std::vector<double> shares = biases(candidates, owners);

    walk_list rejected;
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (starts[i] == starts[i + 1]) continue;
      random_stream coins{seed, some[i], 0};
      std::size_t at = starts[i];
      while (at < starts[i + 1] && coins.unit() >= shares[at]) ++at;
      at < starts[i + 1] ? move(some[i], candidates[at], moved) : rejected.push_back(some[i]);
    }
    return rejected;
  }

  void choose_exactly(const walk_list& some, walk_list& moved) {
    if (some.empty()) return;
    const answer lists = routes_.ask(nodes_of(some, 1), edge_query{types_, edge_details::weights_and_types});
    const auto candidates = lists.columns[0].as<std::int64_t>();
    const auto weights = lists.columns[1].as<float>();
    const std::vector<std::uint64_t> starts = starts_of(*lists.counts);
    walk_list owners;
    for (std::size_t i = 0; i < some.size(); ++i) owners.resize(starts[i + 1], some[i]);
    std::vector<double> sums = biases(candidates, owners);

    for (std::size_t i = 0; i < some.size(); ++i) {
      double total = 0;
      for (std::size_t at = starts[i]; at < starts[i + 1]; ++at) sums[at] = total += sums[at] * weights[at];
      if (total == 0) continue;
      const std::span own = std::span{sums}.subspan(starts[i], starts[i + 1] - starts[i] - 1);
      const double point = random_stream{seed_, step_, 0, some[i]}.unit() * total;
      move(some[i], candidates[starts[i] + (std::ranges::upper_bound(own, point) - own.begin())], moved);
    }
  }

  const router& routes_;
  items starts_;
  type_filter types_;
  std::size_t width_;
  const walk_options& options_;
  std::uint64_t seed_ = seed_or_fresh(options_.seed);
  std::vector<std::int64_t> steps_;
  std::size_t step_ = 0;
};

}  // namespace

tensor<std::int64_t> client::random_walk(const node_ids& nodes, const type_set& edge_types,
                                         number<std::int64_t> length, const walk_options& options) const {
  for (const double factor : {options.p, options.q}) {
    if (!(factor >= 1e-30 && factor <= 1e30))
      throw input_error{fmt::format("p and q must be from 1e-30 to 1e30, not {}", factor)};
  }
  check_result_size(nodes.values().size(), (within("length", length, 0, 1 << 20) + 1) * sizeof(std::int64_t));
  return with_router([&](const router& routes) {
    return walks{routes, routes.items_for(nodes, options.timestamps), edge_filter(routes.info(), edge_types),
                 static_cast<std::size_t>(length), options}
        .take();
  });
}

}  // namespace troupe::graph
