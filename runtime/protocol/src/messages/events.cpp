#include "protocol/messages/events.hpp"

namespace troupe::detail {

std::vector<group_totals> worker_activity::interruptions() const {
  std::vector<group_totals> totals;
  totals.reserve(unfinished.size());
  for (const auto& [group, count] : unfinished) totals.push_back({.id = group, .interrupted = count});
  return totals;
}

std::optional<call_state> job_activity::state_of_unfinished() const {
  if (state == "running") return std::nullopt;
  return state == "cancelled" ? call_state::cancelled : call_state::interrupted;
}

std::vector<group_totals> job_activity::by_function() const {
  group_table functions;
  for (group_totals each : groups) {
    if (!is_timeline_kind(each.kind) || each.name.empty()) continue;
    each.id = group_of(each.kind, each.name, {}, {});
    each.edges.clear();
    functions.add(each);
  }
  return functions.all();
}

}  // namespace troupe::detail
