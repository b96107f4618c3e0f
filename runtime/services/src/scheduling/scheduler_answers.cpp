#include <fmt/core.h>

#include "protocol/messages/objects.hpp"
#include "scheduling/scheduler.hpp"

namespace troupe::detail {

void scheduler::on(endpoint, const members_wanted& message) {
  answer(out_, message.reply, cluster_.members());
}

void scheduler::on(endpoint, const leases_wanted& message) {
  std::vector<lease_info> all;
  const auto add = [&](const lease_wanted& wanted, endpoint worker, const char* state) {
    all.push_back({wanted.job.program, wanted.purpose, wanted.label, resource_set{wanted.needs}.describe(),
                   worker, state});
  };
  for (const lease& each : leases_.leases()) {
    add(each.wanted, each.worker,
        each.blocked                      ? "blocked"
        : each.worker || each.is_bundle() ? "running"
                                          : "starting");
  }
  for (const request& each : requests_) {
    if (!each.is_visitor()) add(each.wanted, {}, "waiting");
  }
  answer(out_, message.reply, all);
}

void scheduler::on(endpoint, const backlog_stated& message) {
  if (const auto found = find(message.key); found != requests_.end()) found->backlog = message.count;
}

void scheduler::on(endpoint, const unmet_wanted& message) {
  constexpr std::uint64_t backlog_listed_max = 1000;
  std::uint64_t room = backlog_listed_max;
  std::vector<demand> all;
  for (const request& each : requests_) {
    const demand& needs = each.wanted.needs;
    if (each.is_visitor() || each.ticks == 0 || !needs.node.empty() ||
        would_exceed(each.wanted.job, each.visiting ? 0 : needs.cpus))
      continue;
    std::erase_if(all.emplace_back(needs).resources, [](const auto& amount) { return amount.second == 0; });
    const std::uint64_t more = std::min(each.backlog, room);
    all.insert(all.end(), more, demand{all.back()});
    room -= more;
  }
  answer(out_, message.reply, all);
}

void scheduler::on(endpoint, const room_wanted& message) {
  if (is_draining_) return answer(out_, message.reply, node_room{});
  const resource_pool& whole = *leases_.pool_named({});
  answer(out_, message.reply,
         node_room{out_.self().node, whole.total(), leases_.within_reach({}), whole.available()});
}

void scheduler::on(endpoint, const limit_queried& message) {
  answer(out_, message.reply, would_exceed(message.job, 0));
}

void scheduler::on(endpoint from, const wait_probed& message) {
  const demand& needs = message.point.needs;
  std::optional<blockage> held_up;
  if (message.point.kind == wait_kind::room_here) {
    held_up = what_holds(needs);
  } else if (!needs.bundle.empty()) {
    held_up = {.blockers = {{wait_kind::room, placer_of(needs), {}, needs}}};
  } else if (!cluster_.awaits_node(needs)) {
    for (const member& each : cluster_.members()) {
      if (!cluster_.suits(each.id, needs)) continue;
      if (!held_up) held_up.emplace();
      held_up->blockers.push_back({wait_kind::room_here, service_at(each.id, port::scheduler), {}, needs});
    }
  }
  if (held_up) out_.send(from, wait_explained{message, std::move(*held_up)});
}

std::optional<blockage> scheduler::what_holds(const demand& needs) const {
  if (!leases_.pool_named(needs.bundle)) return {};
  const resource_set wanted = resource_set{needs}.beyond(leases_.within_reach(needs.bundle));
  blockage held_up{fmt::format("{} on node {}", wanted.describe(), to_string(out_.self().node))};
  for (const lease& each : leases_.leases()) {
    if (each.source() != needs.bundle || !each.held().overlaps(wanted)) continue;
    if (!each.worker) return {};
    held_up.blockers.push_back({wait_kind::worker, each.worker});
  }
  return held_up.blockers.empty() ? std::nullopt : std::optional{held_up};
}

}  // namespace troupe::detail
