// How a request follows its bundle to another node, or finds another bundle with room.

#include <fmt/core.h>

#include <algorithm>

#include "scheduling/bundle_id.hpp"
#include "scheduling/scheduler.hpp"

namespace troupe::detail {
namespace {

constexpr int bundle_ticks_min = 2;

}  // namespace

endpoint scheduler::placer_of(const demand& needs) const {
  const endpoint named = bundle_id::parse(needs.bundle).placer;
  return named ? named : out_.local(port::placer);
}

int scheduler::ticks_for_one_bundle(const request& waiting) {
  return waiting.wanted.wait_limit.value_or(std::max(bundle_ticks_min, waiting.ticks / 4));
}

bool scheduler::has_given_up_bundle(const request& waiting, int ticks_waited) const {
  return waiting.takes_any_bundle && ticks_waited >= bundle_ticks_min &&
         (ticks_waited >= ticks_for_one_bundle(waiting) || !is_hopeful(waiting));
}

void scheduler::prefer_bundle_with_room(request& waiting) const {
  std::string& name = waiting.wanted.needs.bundle;
  if (leases_.pool_named(name)->has_room_for(waiting.needs)) return;
  if (const std::string* const other =
          leases_.bundle_with_room(name.substr(0, name.rfind('.') + 1), waiting.needs))
    name = *other;
}

void scheduler::miss_bundle(request_list::iterator astray) {
  if (astray->is_visitor()) {
    out_.send(astray->asker, bundle_missing{astray->wanted.key});
    requests_.erase(astray);
  } else {
    astray->fits_here = false;
    astray->lacks_bundle = true;
  }
}

void scheduler::on(endpoint from, const bundle_missing& message) {
  const auto found = find(message.key);
  if (found == requests_.end() || found->visiting != from) return;
  found->visiting = {};
  found->lacks_bundle = true;
}

bool scheduler::seek_bundle(request& unplaced) {
  const demand& needs = unplaced.wanted.needs;
  if (needs.bundle.empty()) return false;
  unplaced.lacks_bundle |= std::ranges::none_of(
      cluster_.members(), [&](const member& each) { return to_string(each.id) == needs.node; });
  if (!unplaced.lacks_bundle &&
      !has_given_up_bundle(unplaced, unplaced.ticks - std::max(unplaced.sought_in_tick, 0)))
    return false;
  // The placer may not have heard of the loss yet, so a request asks only once in each tick.
  if (std::exchange(unplaced.sought_in_tick, unplaced.ticks) == unplaced.ticks) return true;
  unplaced.visiting = placer_of(needs);
  out_.send(unplaced.visiting, watch{});
  out_.send(unplaced.visiting,
            bundle_queried{unplaced.wanted.key, needs.bundle, unplaced.wanted.label,
                           unplaced.takes_any_bundle ? std::optional{needs} : std::nullopt});
  return true;
}

void scheduler::on(endpoint from, const bundle_located& message) {
  const auto found = find(message.key);
  if (found == requests_.end() || found->visiting != from) return;
  found->visiting = {};
  found->wanted.needs.node = to_string(message.node);
  found->wanted.needs.bundle = message.bundle;
  found->lacks_bundle = found->prefers_here = false;
  found->fits_here = cluster_.suits(out_.self().node, found->wanted.needs);
  found->first_choice.reset();
  found->visits = 0;
  found->sought_in_tick = found->ticks;
}

void scheduler::refuse_seekers_at(endpoint placer, const gone& death) {
  for (auto next = requests_.begin(); next != requests_.end();) {
    const auto each = next++;
    if (!each->lacks_bundle || each->visiting != placer) continue;
    refuse(each, {failure_kind::unschedulable, fmt::format("{} cannot be scheduled: its placement group {}",
                                                           each->wanted.label, death.reason)});
  }
}

}  // namespace troupe::detail
