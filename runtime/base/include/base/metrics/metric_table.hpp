#pragma once

#include <map>
#include <string>
#include <vector>

#include "troupe/metrics.hpp"

namespace troupe::detail {

using metric_labels = std::map<std::string, std::string>;

/// What has been added to a series, or for a gauge its level.
struct metric_sample {
  metric_kind kind{};
  std::string name{};
  std::string help{};
  metric_labels labels{};
  double amount = 0;  ///< Of a histogram, the sum.
  std::vector<double> bounds{};
  std::vector<std::uint64_t> counts{};  ///< Per bucket, not cumulative. The last counts the overflow.
};

inline constexpr std::size_t series_max = 10'000;
inline constexpr const char* dropped_updates_name = "troupe_metric_updates_dropped_total";

/// Sums samples. A metric that comes back as another kind, or with other bounds, starts anew.
class metric_table {
public:
  void add(metric_sample sample);
  /// Sorted by name. If updates were dropped for lack of room, the last sample counts them.
  std::vector<metric_sample> samples() const;

private:
  std::map<std::string, std::map<metric_labels, metric_sample>> by_name_;
  std::size_t size_ = 0;
  std::uint64_t refused_ = 0;
};

/// Prometheus's text format. Samples of one name must be next to each other.
std::string prometheus_text(const std::vector<metric_sample>& samples);

}  // namespace troupe::detail
