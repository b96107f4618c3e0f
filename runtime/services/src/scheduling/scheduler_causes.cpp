#include <fmt/format.h>

#include <algorithm>

#include "scheduling/scheduler.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t holders_named_max = 5;

std::string holders_text(const std::map<std::string, int>& counts) {
  std::vector<std::string> parts;
  for (const auto& [holder, count] : counts) {
    if (parts.size() == holders_named_max) return fmt::format("{} and others", fmt::join(parts, ", "));
    parts.push_back(count == 1 ? holder : fmt::format("{} × {}", count, holder));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

void scheduler::on(endpoint, const cause_wanted& message) {
  const demand& needs = message.point.needs;
  excess_seen_.clear();
  answer(out_, message.reply,
         message.point.kind == wait_kind::room ? why_no_room(message.point.id.creator, needs)
                                               : why_no_room_here(needs));
}

cause scheduler::why_no_room(endpoint job, const demand& needs) const {
  if (!needs.bundle.empty()) return {.next = {{wait_kind::room, placer_of(needs), {}, needs}}};
  for (const request& each : requests_) {
    if (each.wanted.job.program != job || each.wanted.needs != needs || !is_over_limit(each)) continue;
    return {fmt::format("its job holds all that --max-cpus {:g} allows", each.wanted.job.max_cpus)};
  }
  cause found;
  std::size_t suitable = 0;
  for (const member& each : cluster_.members()) {
    if (cluster_.suits(each.id, needs) && ++suitable <= causes_followed_max)
      found.next.push_back({wait_kind::room_here, service_at(each.id, port::scheduler), {}, needs});
  }
  const auto draining = std::ranges::find_if(cluster_.members(), &member::is_draining);
  if (suitable == 0 && draining != cluster_.members().end())
    return {"no node that takes work has that, and node " + to_string(draining->id) + " is being drained",
            {},
            true};
  if (suitable == 0) return {"no node has that, so it waits for one to join", {}, true};
  if (suitable > causes_followed_max) {
    found.text = fmt::format("{} nodes are large enough, of which these are the first", suitable);
    found.has_hope = true;
  }
  return found;
}

cause scheduler::why_no_room_here(const demand& needs) const {
  const resource_pool* const source = leases_.pool_named(needs.bundle);
  const resource_set wanted{needs};
  if (!source) return {};
  const std::string place = (needs.bundle.empty() ? "" : "its bundle on ") + title_of(out_.self());
  if (source->has_room_for(wanted)) return {place + " has room, so a worker is starting or will be"};

  // If the totals suffice, the free GPU fractions must lie on different devices.
  const resource_set lacking =
      source->available().covers(wanted) ? wanted : wanted.beyond(source->available());
  cause found;
  std::map<std::string, int> holders;
  bool may_end = false;
  for (const lease& each : leases_.leases()) {
    if (each.source() != needs.bundle || !each.held().overlaps(lacking)) continue;
    const bool is_task = each.wanted.purpose == lease_purpose::tasks;
    ++holders[each.is_bundle() ? "a placement group"
              : is_task        ? "task " + each.wanted.label
              : each.worker    ? fmt::format("{} ({})", each.wanted.label, title_of(each.worker))
                               : each.wanted.label];
    may_end = may_end || is_task;
    if (is_task && each.worker) found.next.push_back({wait_kind::worker, each.worker});
    if (is_task && !each.worker) found.has_hope = true;
  }
  found.text =
      fmt::format("{} has {}, held by {}", place, source->total().describe(lacking), holders_text(holders));
  found.is_stuck = !may_end;
  return std::move(found).cut();
}

}  // namespace troupe::detail
