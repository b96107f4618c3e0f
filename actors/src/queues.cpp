#include "queues.hpp"

#include "core/calls/caller.hpp"
#include "core/objects/head_calls.hpp"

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
  return is_deployment(id) ? queue_in(deployments_, tick_) : queue_in(actors_, lasting_);
}

void actor_queues::follow(const object_id& id) {
  owner_.objects().watch(manager_of(id));
  owner_.objects().send(manager_of(id), actor_followed{id});
}

void actor_queues::receive(const frame& in) {
  dispatch<actor_placed, deployment_placed, queues_tick>(*this, in);
}

void actor_queues::on(endpoint, const actor_placed& message) {
  const auto tell = [&](const object_id& id) {
    actor_queue& queue = actors_.at(id);
    if (queue.actor() != message.id) return;
    queue.on_placed(message);
    if (message.death && !queue.is_closed()) start_search(id, failed_with(*message.death));
  };
  if (actors_.contains(message.id)) tell(message.id);
  for (const object_id& id : redirected_) tell(id);
}

void actor_queues::on(endpoint, const deployment_placed& message) {
  if (const auto found = deployments_.find(message.id); found != deployments_.end())
    found->second.on_placed(message);
}

void actor_queues::on(endpoint, const queues_tick&) {
  tick_.fired();
  for (auto& [id, each] : deployments_) each.on_tick();
  std::vector<object_id> due;
  for (const auto& [id, each] : searches_) {
    if (!each.answer) due.push_back(id);
  }
  for (const object_id& id : due) ask_for_successor(id);
}

void actor_queues::on_gone(endpoint from, const gone& death) {
  const auto loss = [&] {
    return failed_with({failure_kind::actor_died, "the actor died: its owner " + death.reason});
  };
  for (auto& [id, each] : deployments_) {
    each.on_gone(from);
    if (from == manager_of(id)) each.close(loss());
  }
  for (auto& [id, each] : actors_) {
    each.on_gone(from);
    if (from != manager_of(each.actor()) || each.is_closed()) continue;
    if (each.is_placed() && !each.is_lasting()) {
      each.close(loss());
    } else {
      start_search(id, loss());
    }
  }
}

void actor_queues::start_search(const object_id& id, const outcome& death) {
  if (searches_.try_emplace(id, death).second) ask_for_successor(id);
}

void actor_queues::ask_for_successor(const object_id& id) {
  const actor_queue& queue = actors_.at(id);
  const object answer = searches_.at(id).answer =
      ask_head(owner_.objects(), port::registry, state_holder_wanted{.former_holder = queue.actor()},
               queue.is_lasting() ? wait_limit::endless : wait_limit::bounded);
  owner_.objects().listen(answer, [this, id](const object& done) { on_successor(id, done->result); });
}

void actor_queues::on_successor(const object_id& id, const outcome& answer) {
  const auto search = searches_.find(id);
  if (search == searches_.end()) return;
  actor_queue& queue = actors_.at(id);
  const auto holder = answer.failed ? std::nullopt : decode<std::optional<object_id>>(answer.content);
  if (holder && *holder && *holder != queue.actor()) {
    searches_.erase(search);
    redirected_.insert(id);
    queue.redirect(*holder);
    follow(*holder);
  } else if (holder && search->second.waited + report_period < coming_back_time_max) {
    search->second.waited += report_period;
    search->second.answer = nullptr;
    tick_.arm();
  } else {
    queue.close(searches_.extract(search).mapped().death);
  }
}

void actor_queues::on_dropped(const object_id& id) {
  // Every call holds its actor, so none is left that points at the submit queue.
  const auto dropped = actors_.extract(id);
  if (!dropped && deployments_.erase(id) == 0) return;
  const object_id followed = dropped ? dropped.mapped().actor() : id;
  searches_.erase(id);
  redirected_.erase(id);
  const auto follows_it = [&](const object_id& each) { return actors_.at(each).actor() == followed; };
  if (!actors_.contains(followed) && std::ranges::none_of(redirected_, follows_it))
    owner_.objects().send(manager_of(followed), actor_followed{followed, false});
}

void actor_queues::abandon(const outcome& result) {
  for_each_queue([&](const object_id&, auto& each) { each.close(result); });
}

}  // namespace troupe::detail
