#include "actors/messages/slow_requests.hpp"

#include <algorithm>

namespace troupe::detail {
namespace {

constexpr std::size_t requests_max = 20;
constexpr std::size_t versions_max = 4;
constexpr std::chrono::nanoseconds retention = std::chrono::hours{1};

}  // namespace

bool slow_requests::wants(int version, std::chrono::nanoseconds took) const {
  const auto kept = by_version_.find(version);
  return kept == by_version_.end() || kept->second.size() < requests_max || kept->second.back().took < took;
}

void slow_requests::add(request_trace trace) {
  std::vector<request_trace>& kept = by_version_[trace.version];
  std::erase_if(
      kept, [&](const request_trace& each) { return each.began_ns < trace.began_ns - retention.count(); });
  const auto place = std::ranges::upper_bound(kept, trace.took, std::greater{}, &request_trace::took);
  kept.insert(place, std::move(trace));
  if (kept.size() > requests_max) kept.pop_back();
  if (by_version_.size() > versions_max) by_version_.erase(std::prev(by_version_.end()));
}

std::vector<request_trace> slow_requests::all() const {
  std::vector<request_trace> traces;
  for (const auto& [version, kept] : by_version_) traces.insert(traces.end(), kept.begin(), kept.end());
  return traces;
}

}  // namespace troupe::detail
