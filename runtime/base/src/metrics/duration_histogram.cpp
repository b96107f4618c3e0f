#include "base/metrics/duration_histogram.hpp"

#include <numeric>

namespace troupe::detail {

void duration_histogram::add(const duration_histogram& more) {
  for (int bucket = more.first; const std::int64_t count : more.counts) at(bucket++) += count;
}

std::int64_t duration_histogram::quantile_ns(double share) const {
  double left = share * static_cast<double>(std::accumulate(counts.begin(), counts.end(), std::int64_t{0}));
  for (int bucket = first; const std::int64_t count : counts) {
    left -= static_cast<double>(count);
    const int shift = std::max(bucket / 16 - 1, 0);
    if (left <= 0) return (std::int64_t{2} * (bucket - 16 * shift) + 1) * (std::int64_t{1} << shift) / 2;
    ++bucket;
  }
  return 0;
}

void duration_histogram::widen_to(int bucket) {
  if (counts.empty()) first = bucket;
  if (bucket < first) counts.insert(counts.begin(), first - bucket, 0);
  first = std::min(first, bucket);
  counts.resize(std::max<std::size_t>(counts.size(), bucket - first + 1));
}

}  // namespace troupe::detail
