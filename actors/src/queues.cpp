#include "queues.hpp"

#include "core/calls/caller.hpp"

namespace troupe::detail {

actor_queues::actor_queues(caller& owner) : owner_{owner}, tick_{owner.objects().out(), report_period} {}

void actor_queues::for_each_queue(const auto& visit) {
  for (auto& [id, each] : actors_) visit(id, each);
  for (auto& [id, each] : deployments_) visit(id, each);
}

submit_queue& actor_queues::queue_for(const call& what, const call_origin&) {
  const object_id& id = what.actor->id;
  const auto queue_in = [&](auto& queues, auto&... more) -> submit_queue& {
    const auto [found, is_new] = queues.try_emplace(id, owner_, id, more...);
    if (is_new) follow(id);
    return found->second;
  };
  return is_deployment(id) ? queue_in(deployments_, tick_) : queue_in(actors_);
}

void actor_queues::follow(const object_id& id) {
  owner_.objects().watch(manager_of(id));
  owner_.objects().send(manager_of(id), actor_followed{id});
}

void actor_queues::receive(const frame& in) {
  dispatch<actor_placed, deployment_placed, queues_tick>(*this, in);
}

void actor_queues::on(endpoint, const actor_placed& message) {
  if (const auto found = actors_.find(message.id); found != actors_.end()) found->second.on_placed(message);
}

void actor_queues::on(endpoint, const deployment_placed& message) {
  if (const auto found = deployments_.find(message.id); found != deployments_.end())
    found->second.on_placed(message);
}

void actor_queues::on(endpoint, const queues_tick&) {
  tick_.fired();
  for (auto& [id, each] : deployments_) each.on_tick();
}

void actor_queues::on_gone(endpoint from, const gone& death) {
  for_each_queue([&](const object_id& id, auto& each) {
    each.on_gone(from);
    if (from == manager_of(id))
      each.close(failed_with({failure_kind::actor_died, "the actor died: its owner " + death.reason}));
  });
}

void actor_queues::on_dropped(const object_id& id) {
  // Every call holds its actor, so none is left that points at the submit queue.
  if (actors_.erase(id) + deployments_.erase(id) > 0)
    owner_.objects().send(manager_of(id), actor_followed{id, false});
}

void actor_queues::abandon(const outcome& result) {
  for_each_queue([&](const object_id&, auto& each) { each.close(result); });
}

}  // namespace troupe::detail
