#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "base/time.hpp"

namespace troupe::detail {

/// Counts calls that have ended.
struct traffic {
  void add_call(std::chrono::nanoseconds latency, bool has_failed);
  void add(const traffic& more);
  bool empty() const { return calls == 0 && refused == 0; }
  /// The latency that this share of the calls kept within, to 5%. It is 0 if there were none.
  std::chrono::nanoseconds latency_of(double share) const;

  std::uint64_t calls = 0;
  std::uint64_t failed = 0;                ///< Of those.
  std::uint64_t refused = 0;               ///< Beside those.
  std::vector<std::uint64_t> latencies{};  ///< How many fell in each of eight steps to a doubling.
};

struct traffic_figures {
  // Since the start.
  std::uint64_t calls = 0;
  std::uint64_t failed = 0;
  std::uint64_t refused = 0;
  // Of the last ten seconds.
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
  std::deque<std::pair<deadline, traffic>> recent_;  ///< A second each.
};

}  // namespace troupe::detail
