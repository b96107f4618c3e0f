#include "actors/messages/traffic.hpp"

#include <algorithm>

namespace troupe::detail {
namespace {

constexpr auto recent_time = 10s;

}  // namespace

void traffic::add_call(std::chrono::nanoseconds latency, bool has_failed) {
  ++calls;
  if (has_failed) ++failed;
  latencies.add(latency.count());
}

void traffic::add(const traffic& more) {
  calls += more.calls;
  failed += more.failed;
  refused += more.refused;
  latencies.add(more.latencies);
}

void traffic_log::add(const traffic& report, deadline now) {
  if (report.empty()) return;
  total_.add(report);
  while (!recent_.empty() && recent_.front().first < now - recent_time) recent_.pop_front();
  if (recent_.empty() || recent_.back().first + 1s <= now) recent_.emplace_back(now, traffic{});
  recent_.back().second.add(report);
}

traffic_figures traffic_log::figures(deadline now) const {
  traffic lately;
  std::chrono::duration<double> span = 1s;
  for (const auto& [start, second] : recent_) {
    if (start < now - recent_time) continue;
    lately.add(second);
    span = std::max<std::chrono::duration<double>>(span, now - start);
  }
  return {total_.calls,           total_.failed,
          total_.refused,         static_cast<double>(lately.calls) / span.count(),
          lately.latency_of(0.5), lately.latency_of(0.99)};
}

}  // namespace troupe::detail
