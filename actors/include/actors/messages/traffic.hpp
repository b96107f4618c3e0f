#pragma once

#include <cstdint>
#include <deque>

#include "base/metrics/duration_histogram.hpp"
#include "base/time.hpp"

namespace troupe::detail {

struct traffic {
  void add_call(std::chrono::nanoseconds latency, bool has_failed);
  void add(const traffic& more);
  bool empty() const { return calls == 0 && refused == 0; }
  std::chrono::nanoseconds latency_of(double share) const { return 1ns * latencies.quantile_ns(share); }

  std::uint64_t calls = 0;
  std::uint64_t failed = 0;   ///< Included in `calls`.
  std::uint64_t refused = 0;  ///< Not included in `calls`.
  duration_histogram latencies{};
};

struct traffic_figures {
  // Since the start.
  std::uint64_t calls = 0;
  std::uint64_t failed = 0;
  std::uint64_t refused = 0;
  // Over the last ten seconds.
  double calls_per_second = 0;
  std::chrono::nanoseconds p50{};
  std::chrono::nanoseconds p99{};
};

/// Sums the reports of many callers.
class traffic_log {
public:
  void add(const traffic& report, deadline now);
  traffic_figures figures(deadline now) const;

private:
  traffic total_;
  std::deque<std::pair<deadline, traffic>> recent_;  ///< One entry for each second.
};

}  // namespace troupe::detail
