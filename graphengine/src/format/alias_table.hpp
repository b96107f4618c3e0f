#pragma once

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "format/layout.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::graph::internal {

/// It is 0 only if the total is.
inline float mean_weight_of(double total, std::size_t count) {
  const auto mean = static_cast<float>(total / static_cast<double>(count));
  return total > 0 ? std::max(mean, std::numeric_limits<float>::denorm_min()) : 0;
}

/// Draws one of the items `[first, first + count)` by weight. An empty table means equal weights.
std::uint32_t draw_by_alias(const auto& table, std::uint32_t first, std::uint32_t count,
                            detail::random_stream& random) {
  // The product's whole part picks the item, and its fraction decides between the item and its alias.
  const __uint128_t product = __uint128_t{random.bits()} * count;
  const std::uint32_t item = first + static_cast<std::uint32_t>(product >> 64);
  if (table.empty() || count == 1) return item;
  const alias_entry entry = table[item];
  const double coin = static_cast<double>(static_cast<std::uint64_t>(product) >> 11) * 0x1p-53;
  return coin < entry.threshold ? item : entry.alternative;
}

/// Vose's method, in doubles so that small weights survive beside large ones.
class alias_builder {
public:
  /// Alternatives are positions in `table`. Returns the sum of the weights.
  double append(std::vector<alias_entry>& table, std::span<const float> weights) {
    const auto first = static_cast<std::uint32_t>(table.size());
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const double scale = total > 0 ? static_cast<double>(weights.size()) / total : 0;
    shares_.resize(weights.size());
    small_.clear();
    large_.clear();
    for (std::uint32_t i = 0; i < weights.size(); ++i) {
      table.push_back({.threshold = 1, .alternative = first + i});
      shares_[i] = weights[i] * scale;
      (shares_[i] < 1 ? small_ : large_).push_back(i);
    }
    while (!small_.empty() && !large_.empty()) {
      const std::uint32_t taker = small_.back();
      const std::uint32_t giver = large_.back();
      small_.pop_back();
      table[first + taker] = {.threshold = static_cast<float>(shares_[taker]), .alternative = first + giver};
      shares_[giver] -= 1 - shares_[taker];
      if (shares_[giver] >= 1) continue;
      large_.pop_back();
      small_.push_back(giver);
    }
    return total;
  }

private:
  std::vector<double> shares_;
  std::vector<std::uint32_t> small_;
  std::vector<std::uint32_t> large_;
};

}  // namespace troupe::graph::internal
