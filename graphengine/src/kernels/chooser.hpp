#pragma once

// Changing the order of the draws here changes every seeded result.

#include <cmath>
#include <numeric>

#include "kernels/candidates.hpp"

namespace troupe::graph::internal {

/// Chooses among candidates, reusing its buffers from one node to the next.
class chooser {
public:
  /// The ranks are valid until the next call.
  std::span<const std::uint32_t> choose(const candidates& edges, sampling strategy, std::size_t count,
                                        detail::random_stream random) {
    begin(count);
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

  /// As `choose` without replacement, among `size` edges.
  std::span<const std::uint32_t> choose_distinct(std::uint32_t size, std::size_t count,
                                                 detail::random_stream random) {
    begin(count);
    choose_distinct(size, random);
    return {ranks_.data(), found_};
  }

  std::span<const std::uint32_t> choose_all(const candidates& edges) {
    ranks_.resize(edges.size());
    std::iota(ranks_.begin(), ranks_.end(), 0);
    return ranks_;
  }

private:
  void begin(std::size_t count) {
    if (ranks_.size() < count) ranks_.resize(count);
    wanted_ = count;
    found_ = 0;
  }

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
  void choose_distinct(std::uint32_t size, detail::random_stream& random) {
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
  void choose_distinct_of_few(std::uint32_t size, detail::random_stream random) {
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
  void choose_distinct_by_weight(const candidates& edges, detail::random_stream& random) {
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

}  // namespace troupe::graph::internal
