#include "actors/messages/traffic.hpp"

#include <algorithm>
#include <cmath>

namespace troupe::detail {
namespace {

constexpr double steps_per_doubling = 8;
constexpr double first_step_ns = 1000;
constexpr auto recent_time = 10s;

}  // namespace

void traffic::add_call(std::chrono::nanoseconds latency, bool has_failed) {
  ++calls;
  if (has_failed) ++failed;
  const double ratio = std::max(1.0, static_cast<double>(latency.count()) / first_step_ns);
  const auto step = static_cast<std::size_t>(steps_per_doubling * std::log2(ratio));
  if (latencies.size() <= step) latencies.resize(step + 1);
  ++latencies[step];
}

void traffic::add(const traffic& more) {
  calls += more.calls;
  failed += more.failed;
  refused += more.refused;
  latencies.resize(std::max(latencies.size(), more.latencies.size()));
  for (std::size_t step = 0; step < more.latencies.size(); ++step) latencies[step] += more.latencies[step];
}

std::chrono::nanoseconds traffic::latency_of(double share) const {
  double left = share * static_cast<double>(calls);
  for (double middle = 0.5; const std::uint64_t count : latencies) {
    left -= static_cast<double>(count);
    if (left <= 0)
      return std::chrono::nanoseconds{std::llround(first_step_ns * std::exp2(middle / steps_per_doubling))};
    ++middle;
  }
  return {};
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
