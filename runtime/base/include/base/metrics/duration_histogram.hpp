#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace troupe::detail {

/// Counts durations in 16 buckets for each doubling. It is stored with a job's totals.
struct duration_histogram {
  void add(std::int64_t duration_ns) {
    const auto amount = static_cast<std::uint64_t>(std::max<std::int64_t>(duration_ns, 0));
    const int shift = std::max(static_cast<int>(std::bit_width(amount)) - 5, 0);
    ++at(16 * shift + static_cast<int>(amount >> shift));
  }
  void add(const duration_histogram& more);
  /// The duration that this share of all kept within, to about 3%. It is 0 if there were none.
  std::int64_t quantile_ns(double share) const;

  std::int64_t& at(int bucket) {
    if (bucket < first || bucket >= first + std::ssize(counts)) widen_to(bucket);
    return counts[bucket - first];
  }
  void widen_to(int bucket);

  int first = 0;  ///< The bucket of `counts[0]`.
  std::vector<std::int64_t> counts{};
};

}  // namespace troupe::detail
