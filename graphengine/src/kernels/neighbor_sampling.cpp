// Takes all of each node's edges, or a sample. A block's edges are all chosen, and their targets prefetched,
// before the first is read.

#include <numeric>

#include "kernels/chooser.hpp"
#include "kernels/edge_columns.hpp"

namespace troupe::graph::internal {
namespace {

struct edge_group {
  type_filter types;
  std::int64_t count;
};

std::vector<edge_group> groups_of(const edge_query& what) {
  if (what.fanouts.empty()) return {{what.types, what.count}};
  std::vector<edge_group> groups;
  groups.reserve(what.fanouts.size());
  for (const auto& [type, count] : what.fanouts) groups.push_back({std::vector{type}, count});
  return groups;
}

/// Where each block's edges may begin, and last the most that there can be.
std::vector<std::uint64_t> room_for_blocks(const bucket_set& buckets, const items& asked,
                                           std::span<const edge_group> groups) {
  std::vector<std::uint64_t> starts((asked.size() + block_items - 1) / block_items + 1);
  for (const auto& [types, count] : groups) {
    if (count == every_edge) {
      const auto degrees = run(buckets, asked, degree_query{types}).columns.front().as<std::uint64_t>();
      for (std::size_t item = 0; item < degrees.size(); ++item)
        starts[item / block_items + 1] += degrees[item];
      continue;
    }
    for (std::size_t block = 1; block < starts.size(); ++block)
      starts[block] += count * std::min(block_items, asked.size() - (block - 1) * block_items);
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

void prefetch_aliases(const located& node) {
  constexpr std::uint32_t per_line = 64 / sizeof(alias_entry);
  if (!node.slot || node.home->edge_aliases.empty()) return;
  for_each_own_run(*node.home, *node.slot, [&](const stretch& run) {
    const std::uint32_t end = std::min(run.count, 8 * per_line) + per_line - 1;
    for (std::uint32_t at = 0; at < end; at += per_line) node.home->edge_aliases.prefetch(run.first + at);
  });
}

/// Buffers that last from one node to the next.
struct sampling_scratch {
  candidates edges;
  chooser choices;
};

class block_sampler {
public:
  block_sampler(const items& asked, const edge_query& what, std::span<const edge_group> groups,
                const edge_columns& out, std::span<std::uint64_t> counts)
      : asked_{asked},
        what_{what},
        groups_{groups},
        out_{out},
        counts_{counts},
        excluded_{reinterpret_cast<const excluded_edge*>(what.excluded.data()), what.excluded.size() / 3},
        is_weighted_{what.strategy == sampling::weighted ||
                     what.strategy == sampling::weighted_without_replacement},
        is_plain_{what.strategy == sampling::without_replacement && what.count != every_edge && !what.types &&
                  what.fanouts.empty() && excluded_.empty() && asked.times.size() == 0} {}

  /// Returns the number of edges.
  std::size_t sample(std::span<const located> block, std::size_t first, std::size_t room) const {
    if (is_weighted_ && what_.count != every_edge) std::ranges::for_each(block, prefetch_aliases);
    const bool wants_only_targets =
        what_.is_narrow && what_.details == edge_details::none && what_.features.features.empty();
    return wants_only_targets ? sample_targets(block, first, room) : sample_edges(block, first, room);
  }

private:
  /// Calls `take(edges, ranks)` for each group of a node's edges.
  void choose(const located& node, sampling_scratch& scratch, const auto& take) const {
    std::span<const excluded_edge> own;
    if (!excluded_.empty() && node.slot)
      own = std::ranges::equal_range(excluded_, node.slot->id, {},
                                     [](const excluded_edge& each) { return each[0]; });
    counts_[node.item] = 0;
    for (const auto& [types, count] : groups_) {
      scratch.edges.reset(node, types, asked_.time(node.item), own, is_weighted_ && count != every_edge);
      const std::int64_t position = asked_.position(node.item);
      const auto random = what_.fanouts.empty() ? detail::random_stream{what_.seed, position}
                                                : detail::random_stream{what_.seed, position, types->front()};
      const auto ranks = count == every_edge
                             ? scratch.choices.choose_all(scratch.edges)
                             : scratch.choices.choose(scratch.edges, what_.strategy, count, random);
      counts_[node.item] += ranks.size();
      take(scratch.edges, ranks);
    }
  }

  std::size_t sample_targets(std::span<const located> block, std::size_t first, std::size_t room) const {
    sampling_scratch scratch;
    const auto addresses = std::make_unique_for_overwrite<const std::uint32_t*[]>(room);
    const std::uint32_t** next = addresses.get();
    const auto take_from = [&](const stretch& run, std::span<const std::uint32_t> ranks) {
      const std::uint32_t* const targets = run.home->narrow_targets.span(run.first, run.count).data();
      for (const std::uint32_t rank : ranks) prefetch(*next++ = targets + rank);
    };
    for (const located& node : block) {
      if (is_plain_ && node.slot && !node.home->below()) {
        stretch all{node.home, 0, 0, 0, 0};
        for_each_own_run(*node.home, *node.slot, [&](const stretch& run) {
          if (all.count == 0) all.first = run.first;
          all.count += run.count;
        });
        const auto ranks = scratch.choices.choose_distinct(
            all.count, what_.count, detail::random_stream{what_.seed, asked_.position(node.item)});
        counts_[node.item] = ranks.size();
        take_from(all, ranks);
        continue;
      }
      choose(node, scratch, [&](const candidates& edges, std::span<const std::uint32_t> ranks) {
        if (const stretch* const run = edges.only_stretch()) return take_from(*run, ranks);
        for (const std::uint32_t rank : ranks)
          prefetch(*next++ = &edges[rank].home->narrow_targets[edges[rank].number]);
      });
    }
    std::transform(addresses.get(), next, out_.narrow_targets + first,
                   [](const std::uint32_t* target) { return *target; });
    return next - addresses.get();
  }

  std::size_t sample_edges(std::span<const located> block, std::size_t first, std::size_t room) const {
    sampling_scratch scratch;
    const auto chosen = std::make_unique_for_overwrite<typed_edge[]>(room);
    typed_edge* next = chosen.get();
    for (const located& node : block) {
      choose(node, scratch, [&](const candidates& edges, std::span<const std::uint32_t> ranks) {
        for (const std::uint32_t rank : ranks) {
          const typed_edge& edge = *next++ = edges[rank];
          edge.home->prefetch_target(edge.number);
        }
      });
    }
    std::size_t done = 0;
    for (const located& node : block) {
      const std::optional<std::int64_t> time = asked_.time(node.item);
      for (const std::size_t end = done + counts_[node.item]; done < end; ++done)
        out_.set(first + done, chosen[done], time);
    }
    return done;
  }

  const items& asked_;
  const edge_query& what_;
  std::span<const edge_group> groups_;
  const edge_columns& out_;
  std::span<std::uint64_t> counts_;
  std::span<const excluded_edge> excluded_;
  bool is_weighted_;
  bool is_plain_;  ///< The usual query, whose candidates are all of a node's edges and so need no list.
};

}  // namespace

answer run(const bucket_set& buckets, const items& asked, const edge_query& what) {
  const std::vector<edge_group> groups = groups_of(what);
  const std::vector<std::uint64_t> starts = room_for_blocks(buckets, asked, groups);
  edge_columns out{starts.back(), what};
  auto counts = tensor<std::uint64_t>::uninitialized({asked.size()});
  const block_sampler sampler{asked, what, groups, out, counts.mutable_values()};
  std::vector<std::size_t> filled(starts.size() - 1);
  for_each_block(buckets, asked.ids, reads::edges, [&](std::span<const located> block) {
    const std::size_t number = block.front().item / block_items;
    filled[number] = sampler.sample(block, starts[number], starts[number + 1] - starts[number]);
  });
  std::size_t total = 0;
  for (std::size_t number = 0; number < filled.size(); total += filled[number++])
    out.move(total, starts[number], filled[number]);
  return {std::move(out).finish(total), std::move(counts)};
}

}  // namespace troupe::graph::internal
