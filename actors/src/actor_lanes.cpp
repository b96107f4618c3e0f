#include "actor_lanes.hpp"

#include "calls/caller.hpp"

namespace troupe::detail {

lane& actor_lanes::lane_for(const call& what, const call_origin&) {
  const object_id& id = what.actor->id;
  const auto [found, is_new] = lanes_.try_emplace(id, owner_, id);
  if (is_new) {
    owner_.objects().watch(id.at_owner(port::supervisor));
    owner_.objects().send(id.at_owner(port::supervisor), actor_followed{id});
  }
  return found->second;
}

void actor_lanes::receive(const frame& in) {
  dispatch<actor_placed>(*this, in);
}

void actor_lanes::on(endpoint, const actor_placed& message) {
  if (const auto found = lanes_.find(message.id); found != lanes_.end()) found->second.on_placed(message);
}

void actor_lanes::on_gone(endpoint from, const gone& death) {
  for (auto& [id, each] : lanes_) {
    each.on_gone(from);
    if (from == id.at_owner(port::supervisor)) {
      each.close(failed_with({failure_kind::actor_died, "the actor died: its owner " + death.reason}));
    }
  }
}

void actor_lanes::on_dropped(const object_id& id) {
  // Every call holds its actor, so none is left that points at the lane.
  if (lanes_.erase(id) > 0) owner_.objects().send(id.at_owner(port::supervisor), actor_followed{id, false});
}

void actor_lanes::abandon(const outcome& result) {
  for (auto& [id, each] : lanes_) each.close(result);
}

}  // namespace troupe::detail
