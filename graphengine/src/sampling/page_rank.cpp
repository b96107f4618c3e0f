#include "sampling/page_rank.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "parallel.hpp"

namespace troupe::graph::internal {
namespace {

/// Sources that share their round trips to the shards, and are in memory together.
constexpr std::size_t sources_at_once = 256;

/// The push algorithm from one source. It stops whenever it needs neighbours that it has not been given.
class pushing {
public:
  pushing(std::int64_t source, double alpha, double eps) : alpha_{alpha}, eps_{eps} {
    node& start = node_for(source);
    start.residual = alpha;
    start.is_stacked = true;
    stack_.push_back(&start);
  }

  /// The stacked nodes whose neighbours are unknown. All will be popped, so they are fetched together.
  std::vector<std::int64_t> lacking() const {
    std::vector<std::int64_t> ids;
    for (const node* each : stack_) {
      if (!each->neighbors) ids.push_back(each->id);
    }
    return ids;
  }

  void learn(std::int64_t id, std::span<const std::int64_t> neighbors,
             std::span<const std::uint64_t> degrees) {
    std::vector<node*>& list = node_for(id).neighbors.emplace();
    for (std::size_t i = 0; i < neighbors.size(); ++i)
      list.emplace_back(&node_for(neighbors[i]))->degree = degrees[i];
  }

  void advance() {
    while (!stack_.empty() && stack_.back()->neighbors) {
      node& from = *stack_.back();
      stack_.pop_back();
      from.is_stacked = false;
      const double moved = std::exchange(from.residual, 0);
      from.score += moved;
      for (node* const to : *from.neighbors) {
        to->residual += (1 - alpha_) * moved / static_cast<double>(from.neighbors->size());
        if (to->is_stacked || to->residual < alpha_ * eps_ * static_cast<double>(to->degree)) continue;
        to->is_stacked = true;
        stack_.push_back(to);
      }
    }
  }

  /// Scores and ids, ascending.
  std::vector<std::pair<float, std::int64_t>> best(std::size_t count) const {
    std::vector<std::pair<float, std::int64_t>> scored;
    for (const auto& [id, each] : nodes_) {
      if (each.score > 0) scored.emplace_back(each.score, id);
    }
    std::ranges::sort(scored);
    return {scored.end() - static_cast<std::ptrdiff_t>(std::min(count, scored.size())), scored.end()};
  }

private:
  struct node {
    std::int64_t id = 0;
    std::uint64_t degree = 0;
    double residual = 0;
    double score = 0;
    bool is_stacked = false;
    std::optional<std::vector<node*>> neighbors{};
  };

  node& node_for(std::int64_t id) { return nodes_.try_emplace(id, node{id}).first->second; }

  double alpha_;
  double eps_;
  std::unordered_map<std::int64_t, node> nodes_;
  std::vector<node*> stack_;
};

/// Fetches the neighbours that the group lacks and resumes pushing. Returns false if it lacked none.
bool advance(std::deque<pushing>& group, std::size_t first, const router& routes, const items& sources,
             const type_filter& types) {
  std::vector<std::int64_t> ids;
  std::vector<std::size_t> owners;
  std::vector<std::size_t> first_ids{0};
  for (std::size_t i = 0; i < group.size(); ++i) {
    std::ranges::copy(group[i].lacking(), std::back_inserter(ids));
    owners.resize(ids.size(), first + i);
    first_ids.push_back(ids.size());
  }
  if (ids.empty()) return false;

  const answer lists = routes.ask({integers::from(ids), sources.select(owners).times}, edge_query{types});
  const auto neighbors = lists.columns[0].as<std::int64_t>();
  const std::vector<std::uint64_t> starts = starts_of(*lists.counts);
  std::vector<std::size_t> neighbor_owners;
  for (std::size_t i = 0; i < ids.size(); ++i) neighbor_owners.resize(starts[i + 1], owners[i]);
  const auto degrees = routes.ask({neighbors, sources.select(neighbor_owners).times}, degree_query{types})
                           .columns[0]
                           .as<std::uint64_t>();

  in_parallel(group.size(), 4, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      for (std::size_t at = first_ids[i]; at < first_ids[i + 1]; ++at) {
        const std::size_t count = starts[at + 1] - starts[at];
        group[i].learn(ids[at], neighbors.values().subspan(starts[at], count),
                       degrees.values().subspan(starts[at], count));
      }
      group[i].advance();
    }
  });
  return true;
}

}  // namespace

neighbor_sample best_by_page_rank(const router& routes, const items& sources, const type_filter& types,
                                  const neighbor_options& options) {
  // The work for a source is at most 1 / (alpha * eps).
  if (!(options.alpha > 0 && options.alpha <= 1 && options.alpha * options.eps >= 1e-9)) {
    throw input_error{fmt::format("ppr needs 0 < alpha <= 1 and alpha * eps >= 1e-9, not alpha {} and eps {}",
                                  options.alpha.value(), options.eps.value())};
  }
  const std::size_t count = options.count;
  const extents shape{sources.size(), count};
  std::vector<std::int64_t> ids(sources.size() * count, options.default_node);
  std::vector<float> scores(ids.size(), static_cast<float>(options.default_weight));
  std::vector<std::uint64_t> counts;
  for (std::size_t first = 0; first < sources.size(); first += sources_at_once) {
    std::deque<pushing> group;
    for (std::size_t i = first; i < std::min(sources.size(), first + sources_at_once); ++i)
      group.emplace_back(sources.ids[i], options.alpha, options.eps);
    while (advance(group, first, routes, sources, types)) {
    }
    for (const pushing& each : group) {
      const auto best = each.best(count);
      for (std::size_t slot = counts.size() * count; const auto& [score, id] : best) {
        scores[slot] = score;
        ids[slot++] = id;
      }
      counts.push_back(best.size());
    }
  }
  return {integers::from(ids, shape),
          tensor<float>::from(scores, shape),
          {},
          tensor<std::uint64_t>::from(counts)};
}

}  // namespace troupe::graph::internal
