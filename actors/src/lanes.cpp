#include "lanes.hpp"

#include "core/calls/caller.hpp"

namespace troupe::detail {

actor_lanes::actor_lanes(caller& owner) : owner_{owner}, tick_{owner.objects().out(), report_period} {}

void actor_lanes::for_each_lane(const auto& visit) {
  for (auto& [id, each] : actors_) visit(id, each);
  for (auto& [id, each] : deployments_) visit(id, each);
}

lane& actor_lanes::lane_for(const call& what, const call_origin&) {
  const object_id& id = what.actor->id;
  const auto lane_in = [&](auto& lanes, auto&... more) -> lane& {
    const auto [found, is_new] = lanes.try_emplace(id, owner_, id, more...);
    if (is_new) follow(id);
    return found->second;
  };
  return is_deployment(id) ? lane_in(deployments_, tick_) : lane_in(actors_);
}

void actor_lanes::follow(const object_id& id) {
  owner_.objects().watch(keeper_of(id));
  owner_.objects().send(keeper_of(id), actor_followed{id});
}

void actor_lanes::receive(const frame& in) {
  dispatch<actor_placed, deployment_placed, lanes_tick>(*this, in);
}

void actor_lanes::on(endpoint, const actor_placed& message) {
  if (const auto found = actors_.find(message.id); found != actors_.end()) found->second.on_placed(message);
}

void actor_lanes::on(endpoint, const deployment_placed& message) {
  if (const auto found = deployments_.find(message.id); found != deployments_.end())
    found->second.on_placed(message);
}

void actor_lanes::on(endpoint, const lanes_tick&) {
  tick_.fired();
  for (auto& [id, each] : deployments_) each.on_tick();
}

void actor_lanes::on_gone(endpoint from, const gone& death) {
  for_each_lane([&](const object_id& id, auto& each) {
    each.on_gone(from);
    if (from == keeper_of(id))
      each.close(failed_with({failure_kind::actor_died, "the actor died: its owner " + death.reason}));
  });
}

void actor_lanes::on_dropped(const object_id& id) {
  // Every call holds its actor, so none is left that points at the lane.
  if (actors_.erase(id) + deployments_.erase(id) > 0)
    owner_.objects().send(keeper_of(id), actor_followed{id, false});
}

void actor_lanes::abandon(const outcome& result) {
  for_each_lane([&](const object_id&, auto& each) { each.close(result); });
}

}  // namespace troupe::detail
