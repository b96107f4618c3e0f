#include "supervisor.hpp"

#include <fmt/format.h>

namespace troupe::detail {
namespace {

/// Even with no limit on restarts, a replica that never gets up must end in an error and not in a wait.
constexpr int failed_starts_max = 3;

}  // namespace

void supervisor::receive(const frame& in) {
  {
    const std::vector<object> objects = objects_.import(in);
    if (in.kind == kind_of<reply_message>) on_constructed(read_reply(in, objects));
    objects_.receive(in, objects);
    dispatch<name_swapped, gone>(names_, in);
    dispatch<actor_wanted, actor_followed, actor_killed, actor_queried, unreferenced, lease_granted,
             lease_refused, gone>(*this, in, objects);
  }
  objects_.release_dropped();
}

void supervisor::on(endpoint, actor_wanted message) {
  const object_id id = message.id;
  actor& made = actors_[id];
  if (made.death) return;
  const std::vector<argument> arguments = message.spec.arguments;
  made.wanted = std::move(message);
  objects_.watch(made.wanted->job);

  made.arguments_missing = arguments.size() + 1;
  for (const argument& each : arguments) {
    objects_.listen(each.awaited ? each.awaited : objects_.create({}),
                    [this, id](const object& done) { on_argument(id, done); });
  }
  on_argument(id, objects_.create({}));
}

void supervisor::on_argument(const object_id& id, const object& argument) {
  const auto found = actors_.find(id);
  if (found == actors_.end() || found->second.death) return;
  if (argument->result.failed) {
    return die(id, "an argument of its constructor failed: " + explain(failure_in(argument->result.content)));
  }
  if (--found->second.arguments_missing > 0) return;
  const actor_spec& spec = found->second.wanted->spec;
  for (int i = 0; i < spec.replicas; ++i) start_replica({id, spec.max_restarts});
}

void supervisor::start_replica(const replica& next) {
  actor& owner = actors_.at(next.actor);
  const actor_wanted& wanted = *owner.wanted;
  replicas_.emplace(++last_replica_, next);
  owner.replicas.insert(last_replica_);
  out_.send(out_.local(port::scheduler), lease_wanted{key_of(last_replica_), wanted.job, wanted.spec.needs,
                                                      wanted.depth, true, "actor " + wanted.spec.label});
}

void supervisor::on(endpoint, const lease_granted& message) {
  const auto found = replicas_.find(message.key.lane);
  if (found == replicas_.end()) {
    return out_.send(service_at(message.worker.node, port::scheduler), lease_returned{message.worker});
  }
  found->second.worker = message.worker;
  objects_.watch(message.worker);
  const actor_wanted& wanted = *actors_.at(found->second.actor).wanted;
  if (!wanted.spec.constructor) return on_constructed({found->first});
  send_call(objects_, message.worker, {found->first, *wanted.spec.constructor, wanted.depth, wanted.id},
            wanted.spec.arguments);
}

void supervisor::on(endpoint, const lease_refused& message) {
  const auto found = replicas_.find(message.key.lane);
  if (found == replicas_.end()) return;
  if (message.cause.kind == failure_kind::worker_died)
    return on_replica_lost(found->first, message.cause.message);
  end(object_id{found->second.actor}, message.cause);
}

void supervisor::on_constructed(const reply_message& reply) {
  const auto found = replicas_.find(reply.serial);
  if (found == replicas_.end()) return;
  const object_id id = found->second.actor;
  if (reply.status == reply_status::failed)
    return die(id, "its constructor failed: " + explain(failure_in(reply.result)));

  found->second.is_up = true;
  found->second.failed_starts = 0;
  actor& owner = actors_.at(id);
  // Unless it may be needed again, a large argument should not stay in the store for the actor's whole life.
  if (owner.wanted->spec.max_restarts == 0 && owner.replicas.size() == 1)
    owner.wanted->spec.arguments.clear();
  announce(id, owner);
}

void supervisor::on(endpoint from, const gone& message) {
  std::vector<std::uint64_t> lost;
  for (const auto& [number, each] : replicas_) {
    if (each.worker == from) lost.push_back(number);
  }
  for (const std::uint64_t number : lost) {
    if (replicas_.contains(number))
      on_replica_lost(number, fmt::format("worker {} {}", to_string(from), message.reason));
  }

  for (auto& [id, each] : actors_) {
    each.followers.erase(from);
    if (each.wanted && each.wanted->job == from) die(id, "its job has ended");
    if (!each.wanted && id.creator == from) die(id, "its creator " + message.reason);
  }
  std::erase_if(actors_, [](const auto& each) {
    return !each.second.wanted && each.second.death && each.second.followers.empty();
  });
}

void supervisor::on_replica_lost(std::uint64_t number, const std::string& cause) {
  const replica lost = replicas_.extract(number).mapped();
  actor& owner = actors_.at(lost.actor);
  owner.replicas.erase(number);

  // A worker that never got the constructor costs no restart.
  const bool has_run = static_cast<bool>(lost.worker);
  const int failed_starts = lost.is_up ? 0 : lost.failed_starts + 1;
  if ((has_run && lost.restarts_left == 0) || failed_starts >= failed_starts_max)
    return die(lost.actor, cause);
  start_replica(
      {lost.actor, lost.restarts_left - (has_run && lost.restarts_left > 0 ? 1 : 0), failed_starts});
  announce(lost.actor, owner);
}

void supervisor::on(endpoint from, const actor_followed& message) {
  if (!message.following) {
    const auto found = actors_.find(message.id);
    if (found != actors_.end()) found->second.followers.erase(from);
    return;
  }
  const auto [found, is_new] = actors_.try_emplace(message.id);
  if (is_new) objects_.watch(message.id.creator);
  found->second.followers.insert(from);
  objects_.watch(from);
  out_.send(from, placement(message.id, found->second));
}

void supervisor::on(endpoint, const actor_killed& message) {
  actors_.try_emplace(message.id);
  die(message.id, "it was ended by troupe::kill");
}

void supervisor::on(endpoint, const actor_queried& message) {
  const auto found = actors_.find(message.id);
  answer(out_, message.reply, found == actors_.end() || !found->second.death);
}

void supervisor::on(endpoint, const unreferenced& message) {
  if (auto ended = actors_.extract(message.id)) release_replicas(ended.mapped(), false);
}

void supervisor::die(const object_id& id, const std::string& because) {
  const actor& dying = actors_.at(id);
  const std::string label = dying.wanted ? dying.wanted->spec.label : to_string(id);
  end(id, {failure_kind::actor_died, fmt::format("actor {} died: {}", label, because)});
}

void supervisor::end(const object_id& id, const failure& death) {
  actor& ending = actors_.at(id);
  if (ending.death) return;
  ending.death = death;
  if (ending.wanted) ending.wanted->spec.arguments.clear();
  // Callers hear the reason before they see the workers die.
  announce(id, ending);
  release_replicas(ending, true);
}

void supervisor::release_replicas(actor& ending, bool kill) {
  for (const std::uint64_t number : std::exchange(ending.replicas, {})) {
    const endpoint worker = replicas_.extract(number).mapped().worker;
    if (worker) {
      out_.send(service_at(worker.node, port::scheduler), lease_returned{worker, kill});
    } else {
      out_.send(out_.local(port::scheduler), lease_withdrawn{key_of(number)});
    }
  }
}

void supervisor::announce(const object_id& id, const actor& changed) {
  const actor_placed news = placement(id, changed);
  for (const endpoint follower : changed.followers) out_.send(follower, news);
}

actor_placed supervisor::placement(const object_id& id, const actor& known) const {
  actor_placed news{id, known.wanted ? known.wanted->spec.label : "", {}, known.death};
  for (const std::uint64_t number : known.replicas) {
    if (const replica& each = replicas_.at(number); each.is_up) news.replicas.push_back(each.worker);
  }
  return news;
}

}  // namespace troupe::detail
