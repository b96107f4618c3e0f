#include "protocol/messages/events.hpp"

#include <algorithm>
#include <cstring>

namespace troupe::detail {

const char* name_of(event_kind kind) {
  return std::array{"task", "method", "span"}.at(static_cast<std::size_t>(kind));
}

const char* name_of(call_end end) {
  return std::array{"succeeded", "failed", "cancelled"}.at(static_cast<std::size_t>(end));
}

std::vector<call_event> event_batch::unpacked() const {
  std::vector<call_event> all(events.size() / sizeof(call_event));
  if (!all.empty()) std::memcpy(all.data(), events.data(), all.size() * sizeof(call_event));
  return all;
}

void event_batch::absorb(const event_batch& other) {
  for (const function_totals& more : other.totals) {
    const auto sum = std::ranges::find_if(totals, [&](const function_totals& each) {
      return each.kind == more.kind && each.name == more.name;
    });
    if (sum == totals.end()) {
      if (totals.size() < series_max) totals.push_back(more);
      continue;
    }
    using counts = function_totals;
    for (const auto count : {&counts::submitted, &counts::succeeded, &counts::failed, &counts::cancelled,
                             &counts::retries, &counts::run_ns})
      (*sum).*count += more.*count;
  }
  if (other.metrics.empty()) return;
  metric_table sums;
  for (metric_sample& each : metrics) sums.add(std::move(each));
  for (const metric_sample& each : other.metrics) sums.add(each);
  metrics = sums.samples();
}

}  // namespace troupe::detail
