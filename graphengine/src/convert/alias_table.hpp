#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "format/layout.hpp"

namespace troupe::graph::internal {

/// Appends a table for the weights by Vose's method, in doubles so that small weights survive beside large
/// ones. Alternatives are positions in `table`. Returns the sum of the weights.
inline double append_alias_table(std::vector<alias_entry>& table, std::span<const float> weights) {
  const auto first = static_cast<std::uint32_t>(table.size());
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> shares(weights.size());
  std::vector<std::uint32_t> small;
  std::vector<std::uint32_t> large;
  for (std::uint32_t i = 0; i < weights.size(); ++i) {
    table.push_back({.threshold = 1, .alternative = first + i});
    shares[i] = total > 0 ? weights[i] * static_cast<double>(weights.size()) / total : 1;
    (shares[i] < 1 ? small : large).push_back(i);
  }
  while (!small.empty() && !large.empty()) {
    const std::uint32_t taker = small.back();
    const std::uint32_t giver = large.back();
    small.pop_back();
    large.pop_back();
    table[first + taker] = {.threshold = static_cast<float>(shares[taker]), .alternative = first + giver};
    shares[giver] -= 1 - shares[taker];
    (shares[giver] < 1 ? small : large).push_back(giver);
  }
  return total;
}

}  // namespace troupe::graph::internal
