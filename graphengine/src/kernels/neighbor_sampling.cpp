// Changing the order of the draws here changes every seeded result.

#include <cmath>

#include "kernels/alias_draw.hpp"
#include "kernels/edges.hpp"

namespace troupe::graph::internal {
namespace {

using detail::random_stream;

/// The edges of one node that a query admits, ranked from 0 in their stored order.
class candidates {
public:
  using edge = typed_edge;

  void reset(const located& node, const type_filter& types, std::optional<std::int64_t> time) {
    home_ = node.home;
    parts_.clear();
    size_ = 0;
    weight_ = 0;
    for_each_stretch(node, types, time, [&](const stretch& each) {
      weight_ += double{each.mean_weight} * each.count;
      part& added = parts_.emplace_back();
      added.edges = each;
      added.first_rank = std::exchange(size_, size_ + each.count);
      added.weight_through = weight_;
    });
  }

  std::uint32_t size() const { return size_; }
  bool has_weight() const { return weight_ > 0; }

  edge operator[](std::uint32_t rank) const {
    const part& within = parts_.size() == 1
                             ? parts_.front()
                             : *std::prev(std::ranges::upper_bound(parts_, rank, {}, &part::first_rank));
    return {within.edges.first + rank - within.first_rank, within.edges.type};
  }
  /// Stores the edges that have these `ranks` in `out`, and prefetches their targets.
  void find(std::span<const std::uint32_t> ranks, edge* out) const {
    if (parts_.size() != 1) {
      for (const std::uint32_t rank : ranks) home_->prefetch_target((*out++ = (*this)[rank]).number);
      return;
    }
    const stretch only = parts_.front().edges;
    for (const std::uint32_t rank : ranks) {
      *out++ = {only.first + rank, only.type};
      home_->prefetch_target(only.first + rank);
    }
  }
  float weight(std::uint32_t rank) const { return home_->edge_weights[(*this)[rank].number]; }
  std::int64_t created(std::uint32_t rank) const { return home_->time_of((*this)[rank].number).created; }

  std::uint32_t rank_by_weight(random_stream& random) const {
    const part& within = parts_.size() == 1 ? parts_.front()
                                            : *std::ranges::upper_bound(parts_, random.unit() * weight_, {},
                                                                        &part::weight_through);
    const std::uint32_t number =
        draw_by_alias(home_->edge_aliases, within.edges.first, within.edges.count, random);
    return within.first_rank + number - within.edges.first;
  }

private:
  struct part {
    stretch edges;
    std::uint32_t first_rank;
    double weight_through;
  };

  const bucket* home_ = nullptr;
  std::vector<part> parts_;
  std::uint32_t size_ = 0;
  double weight_ = 0;
};

/// Chooses among candidates, reusing its buffers from one node to the next.
class chooser {
public:
  /// The ranks are valid until the next call.
  std::span<const std::uint32_t> choose(const candidates& edges, sampling strategy, std::size_t count,
                                        random_stream random) {
    if (ranks_.size() < count) ranks_.resize(count);
    wanted_ = count;
    found_ = 0;
    switch (strategy) {
      case sampling::weighted:
        while (edges.has_weight() && found_ < count) ranks_[found_++] = edges.rank_by_weight(random);
        break;
      case sampling::uniform:
        while (edges.size() > 0 && found_ < count) ranks_[found_++] = random.below(edges.size());
        break;
      case sampling::without_replacement: choose_distinct(edges.size(), random); break;
      case sampling::weighted_without_replacement: choose_distinct_by_weight(edges, random); break;
      case sampling::top_k:
        choose_highest<float>(edges.size(), [&](auto rank) { return edges.weight(rank); });
        break;
      default: choose_highest<std::int64_t>(edges.size(), [&](auto rank) { return edges.created(rank); });
    }
    return {ranks_.data(), found_};
  }

private:
  bool is_taken(std::uint32_t rank) const { return taken_[rank / 64] >> rank % 64 & 1; }
  void take(std::uint32_t rank) {
    taken_[rank / 64] |= std::uint64_t{1} << rank % 64;
    ranks_[found_] = rank;
  }
  void make_room(std::uint32_t size) {
    if (taken_.size() <= size / 64) taken_.resize(size / 64 + 1);
  }
  void forget_taken() {
    for (std::size_t i = 0; i < found_; ++i) taken_[ranks_[i] / 64] = 0;
  }

  /// Floyd's algorithm.
  void choose_distinct(std::uint32_t size, random_stream& random) {
    if (size <= wanted_) {
      for (; found_ < size; ++found_) ranks_[found_] = found_;
      return;
    }
    if (size <= 64) return choose_distinct_of_few(size, random);
    make_room(size);
    for (std::uint32_t last = size - wanted_; last < size; ++last, ++found_) {
      const auto rank = static_cast<std::uint32_t>(random.below(last + 1));
      take(is_taken(rank) ? last : rank);
    }
    forget_taken();
  }

  /// Floyd's algorithm, with the set of taken ranks in one register.
  void choose_distinct_of_few(std::uint32_t size, random_stream random) {
    std::uint64_t taken = 0;
    std::uint32_t* out = ranks_.data();
    for (std::uint64_t last = size - wanted_; last < size; ++last) {
      const std::uint64_t drawn = random.below(last + 1);
      const std::uint64_t rank = drawn ^ ((drawn ^ last) & -(taken >> drawn & 1));
      taken |= std::uint64_t{1} << rank;
      *out++ = rank;
    }
    found_ = wanted_;
  }

  /// Draws from the alias tables and rejects repeats, for as long as that is cheaper than giving each edge an
  /// exponential key. Either way the next edge is chosen by its share of the weight that is left.
  void choose_distinct_by_weight(const candidates& edges, random_stream& random) {
    if (!edges.has_weight()) return;
    if (edges.size() <= wanted_) {
      for (std::uint32_t rank = 0; rank < edges.size(); ++rank) {
        if (edges.weight(rank) > 0) ranks_[found_++] = rank;
      }
      return;
    }
    make_room(edges.size());
    for (std::size_t tries = std::size_t{3} * edges.size(); found_ < wanted_ && tries > 0; --tries) {
      const std::uint32_t rank = edges.rank_by_weight(random);
      const bool is_new = !is_taken(rank);
      take(rank);
      found_ += is_new ? 1 : 0;
    }
    if (found_ < wanted_) {
      choose_highest<double>(edges.size(), [&](std::uint32_t rank) -> std::optional<double> {
        if (is_taken(rank) || edges.weight(rank) == 0) return std::nullopt;
        return std::log1p(-random.unit()) / edges.weight(rank);
      });
    }
    forget_taken();
  }

  /// Fills the remaining slots with the highest keys. Ties go to the edge stored first.
  template <class Key, class KeyOf>
  void choose_highest(std::uint32_t size, const KeyOf& key_of) {
    std::vector<std::pair<Key, std::int64_t>> keyed;
    keyed.reserve(size);
    for (std::uint32_t rank = 0; rank < size; ++rank) {
      if (const std::optional<Key> key = key_of(rank)) keyed.emplace_back(*key, -std::int64_t{rank});
    }
    const auto best = std::span{keyed}.first(std::min(keyed.size(), wanted_ - found_));
    std::ranges::partial_sort(keyed, keyed.begin() + std::ssize(best), std::greater{});
    for (const auto& [key, negated_rank] : best) ranks_[found_++] = -negated_rank;
  }

  std::vector<std::uint32_t> ranks_;
  std::vector<std::uint64_t> taken_;  ///< A bit for each rank, and all clear between calls.
  std::size_t wanted_ = 0;
  std::size_t found_ = 0;
};

void prefetch_aliases(const located& node, const type_filter& types) {
  constexpr std::uint32_t per_line = 64 / sizeof(alias_entry);
  for_each_run(node, types, [&](const stretch& run) {
    const std::uint32_t end =
        node.home->edge_aliases.empty() ? 0 : std::min(run.count, 8 * per_line) + per_line - 1;
    for (std::uint32_t at = 0; at < end; at += per_line) node.home->edge_aliases.prefetch(run.first + at);
  });
}

}  // namespace

answer run(const bucket_set& buckets, const items& asked, const sample_query& what) {
  edge_columns out{{asked.size(), what.count}, what.details};
  auto counts = tensor<std::uint64_t>::uninitialized({asked.size()});
  const std::span<std::uint64_t> count_of = counts.mutable_values();
  const bool is_weighted =
      what.strategy == sampling::weighted || what.strategy == sampling::weighted_without_replacement;

  for_each_block(buckets, asked.ids, reads::edges, [&](std::span<const located> block) {
    candidates edges;
    chooser choices;
    const auto chosen = std::make_unique_for_overwrite<typed_edge[]>(block.size() * what.count);
    typed_edge* next = chosen.get();
    for (const located& node : is_weighted ? block : block.first(0)) prefetch_aliases(node, what.types);
    for (const located& node : block) {
      edges.reset(node, what.types, asked.time(node.item));
      const auto ranks = choices.choose(edges, what.strategy, what.count,
                                        random_stream{what.seed, asked.position(node.item)});
      count_of[node.item] = ranks.size();
      edges.find(ranks, std::exchange(next, next + ranks.size()));
    }
    next = chosen.get();
    for (const located& node : block) {
      const std::span own{next, count_of[node.item]};
      out.set(node.item * what.count, *node.home, own.size(), [&](std::size_t i) { return own[i]; });
      for (std::size_t slot = own.size(); slot < what.count; ++slot)
        out.set_default(node.item * what.count + slot, what);
      next += own.size();
    }
  });
  answer result{std::move(out).finish()};
  result.columns.push_back(std::move(counts));
  return result;
}

}  // namespace troupe::graph::internal
