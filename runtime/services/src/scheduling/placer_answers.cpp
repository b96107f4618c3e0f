// What the placer tells those who wait for a bundle.

#include <fmt/core.h>

#include "scheduling/bundle_id.hpp"
#include "scheduling/placer.hpp"

namespace troupe::detail {
namespace {

wait_point room_in(const group_state::bundle& place, demand needs) {
  needs.node = to_string(place.node);
  return {wait_kind::room_here, service_at(place.node, port::scheduler), {}, std::move(needs)};
}

std::string room_wanted_by(const group_state& group) {
  resource_set sum;
  for (const std::size_t index : group.unplaced()) sum += resource_set{group.wanted.bundles[index]};
  const placement strategy = group.wanted.options.strategy;
  const double limit = group.wanted.job.max_cpus;
  return fmt::format("{}{}{}", sum.describe(),
                     strategy == placement::strict_pack     ? " on one node"
                     : strategy == placement::strict_spread ? " apart from its other bundles"
                                                            : "",
                     limit > 0 ? fmt::format(", within its job's --max-cpus {:g}", limit) : "");
}

}  // namespace

const group_state::bundle* placer::bundle_named(const std::string& name) const {
  const bundle_id id = bundle_id::parse(name);
  const auto found = groups_.find(id.group);
  if (found == groups_.end() || id.index >= found->second.bundles.size()) return nullptr;
  return &found->second.bundles[id.index];
}

placement_group placer::bundles_of(std::uint64_t number, const object& reference) const {
  // A bundle that has no node yet names none that exists, so a request for it comes here to ask.
  placement_group bundles;
  for (const group_state::bundle& each : groups_.at(number).bundles)
    bundles.push_back(
        {to_string(each.node), bundle_id{out_.self(), number, bundles.size()}.name(), reference});
  return bundles;
}

void placer::on(endpoint, const groups_wanted& message) {
  std::vector<listed_group> all;
  for (const auto& [number, group] : groups_) {
    const std::string& key = group.wanted.key;
    if (key.empty() || message.key.value_or(key) != key) continue;
    listed_group& listed = all.emplace_back(listed_group{.key = key,
                                                         .note = group.wanted.note,
                                                         .attempts = group.attempts,
                                                         .waited_ns = group.waited.count()});
    for (const group_state::bundle& each : group.bundles)
      listed.nodes.push_back(each.is_reserved ? to_string(each.node) : "");
    if (group.held) listed.bundles = bundles_of(number, group.held);
  }
  objects_.send(message.reply.creator, resolved{message.reply, {pack(all)}});
}

void placer::on(endpoint, const unmet_wanted& message) {
  std::vector<demand> all;
  for (const std::uint64_t number : waiting_) {
    const group_state& group = groups_.at(number);
    for (const std::size_t index : group.unplaced()) all.push_back(group.wanted.bundles[index]);
  }
  answer(out_, message.reply, all);
}

std::string placer::another_bundle(const std::string& name, const demand& needs) {
  bundle_id id = bundle_id::parse(name);
  const group_state& group = groups_.at(id.group);
  std::vector<std::size_t> here;
  std::vector<std::size_t> elsewhere;
  for (const std::size_t index : group.large_enough_for(needs)) {
    if (group.bundles[index].is_reserved)
      (group.bundles[index].node == group.bundles[id.index].node ? here : elsewhere).push_back(index);
  }
  if (const auto& choices = elsewhere.empty() ? here : elsewhere; !choices.empty())
    id.index = choices[draws_() % choices.size()];
  return id.name();
}

void placer::on(endpoint from, const bundle_queried& message) {
  if (bundle_named(message.bundle)) {
    const std::string name =
        message.another_for ? another_bundle(message.bundle, *message.another_for) : message.bundle;
    const group_state::bundle& place = *bundle_named(name);
    if (place.is_reserved) return out_.send(from, bundle_located{message.key, place.node, name});
    objects_.watch(from);
    queries_.emplace(bundle_id::parse(name).group, std::pair{from, message});
    return;
  }
  out_.send(from, lease_refused{message.key,
                                {failure_kind::unschedulable,
                                 message.label + " cannot be scheduled: its placement group has ended"}});
}

void placer::on(endpoint, const lease_withdrawn& message) {
  std::erase_if(queries_, [&](const auto& each) { return each.second.second.key == message.key; });
}

void placer::answer_queries(std::uint64_t number) {
  std::vector<std::pair<endpoint, bundle_queried>> waiting;
  while (auto found = queries_.extract(number)) waiting.push_back(std::move(found.mapped()));
  for (const auto& [from, query] : waiting) on(from, query);
}

void placer::on(endpoint from, const wait_probed& message) {
  demand needs = message.point.needs;
  if (!bundle_named(needs.bundle)) return;
  const bool takes_any = needs.bundle.ends_with(bundle_id::any_mark);
  const bundle_id named = bundle_id::parse(needs.bundle);
  const group_state& group = groups_.at(named.group);
  blockage held_up;
  for (const std::size_t index : takes_any ? group.large_enough_for(needs) : std::vector{named.index}) {
    // A bundle that is about to move will be empty in its new place, so a wait for it may end.
    if (!group.bundles[index].is_reserved || group.bundles[index].is_leaving) return;
    needs.bundle = bundle_id{named.placer, named.group, index}.name();
    held_up.blockers.push_back(room_in(group.bundles[index], needs));
  }
  if (!held_up.blockers.empty()) out_.send(from, wait_explained{message, std::move(held_up)});
}

void placer::on(endpoint, const cause_wanted& message) {
  demand needs = message.point.needs;
  if (needs.bundle.ends_with(bundle_id::any_mark)) needs.bundle.pop_back();
  const group_state::bundle* const place = bundle_named(needs.bundle);
  cause found;
  if (needs.bundle.empty()) {
    found.text = "a placement group waits until all its bundles fit at once";
  } else if (!place) {
    found.text = "its placement group has ended";
  } else if (place->is_reserved) {
    found = {.next = {room_in(*place, needs)}, .has_hope = place->is_leaving};
  } else if (place->node == node_id{}) {
    found.text = fmt::format("its placement group waits for {}",
                             room_wanted_by(groups_.at(bundle_id::parse(needs.bundle).group)));
  } else {
    found.text =
        fmt::format("its bundle was lost with node {}, and the placement group waits for {}",
                    to_string(place->node), room_wanted_by(groups_.at(bundle_id::parse(needs.bundle).group)));
  }
  answer(out_, message.reply, found);
}

}  // namespace troupe::detail
