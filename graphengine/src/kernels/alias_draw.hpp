#pragma once

#include "format/bucket.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::graph::internal {

/// Draws one of the items `[first, first + count)` by weight. An empty table means equal weights.
inline std::uint32_t draw_by_alias(const mapped<alias_entry>& table, std::uint32_t first, std::uint32_t count,
                                   detail::random_stream& random) {
  // The product's whole part picks the item, and its fraction decides between the item and its alias.
  const __uint128_t product = __uint128_t{random.bits()} * count;
  const std::uint32_t item = first + static_cast<std::uint32_t>(product >> 64);
  if (table.empty() || count == 1) return item;
  const alias_entry entry = table[item];
  const double coin = static_cast<double>(static_cast<std::uint64_t>(product) >> 11) * 0x1p-53;
  return coin < entry.threshold ? item : entry.alternative;
}

}  // namespace troupe::graph::internal
