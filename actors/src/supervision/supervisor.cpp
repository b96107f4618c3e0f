#include "supervision/supervisor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/system.hpp"
#include "core/calls/call_codec.hpp"
#include "core/objects/head_calls.hpp"
#include "protocol/messages/groups.hpp"
#include "supervision/forked_job.hpp"

namespace troupe::detail {
namespace {

/// Even with no limit on restarts, a replica that never gets up must end in an error and not in a wait.
constexpr int failed_starts_max = 3;
/// Giving up on a durable actor loses its state.
constexpr int durable_failed_starts_max = 20;

}  // namespace

void supervisor::receive(const frame& in) {
  {
    const std::vector<object> objects = objects_.import(in);
    if (in.kind == kind_of<reply_message>) on_constructed(read_reply(in, objects));
    objects_.receive(in, objects);
    dispatch<progress_made, replies_received, actor_id_wanted, actor_wanted, actor_followed, unreferenced,
             actor_detached, actor_killed, worker_of_actor_killed, actor_exited, lease_granted, lease_refused,
             lease_contended, worker_vacated, gone, actor_queried, death_queried, spec_wanted, actors_wanted,
             unmovable_wanted, wait_probed, cause_wanted>(*this, in, objects);
  }
  objects_.release_dropped();
}

void supervisor::on(endpoint, actor_wanted message) {
  const object_id id = message.id;
  actor& made = actors_[id];
  if (made.death) return;
  const std::vector<argument> arguments = message.spec.arguments;
  made.wanted = std::move(message);
  objects_.watch(made.wanted->job.program);
  log_replies(made, std::exchange(made.wanted->replies, {}));
  const std::uint64_t bytes = inline_bytes_in(arguments);
  if (!arguments_.has_room_for(bytes)) {
    return end(
        id, {failure_kind::overloaded, fmt::format("{} did not start: node {} already keeps {} of other "
                                                   "actors' arguments. Give them refs from put instead",
                                                   title_of(made.wanted->spec), to_string(out_.self().node),
                                                   format_bytes(arguments_.limit()))});
  }
  made.arguments_kept = {arguments_, bytes};
  made.arguments_missing = 1;
  for (const argument& each : arguments) {
    if (!each.awaited) continue;
    ++made.arguments_missing;
    objects_.listen(each.awaited, [this, id](const object& done) { on_argument(id, done->result); });
  }
  on_argument(id, {});
}

void supervisor::on(endpoint from, actor_detached message) {
  const actor_spec& spec = message.wanted.spec;
  const object forked = fork_job(objects_, message.wanted.job.program,
                                 fmt::format("(detached {} '{}')", spec.label, spec.name), out_.self().node);
  objects_.listen(forked, [this, from, message = std::move(message)](const object& done) mutable {
    out_.send(from, resolved{message.reply, done->result});
    if (done->result.failed) return;
    message.wanted.job = terms_of(*done);
    message.wanted.spec.job = done;
    actor& made = actors_[message.wanted.id];
    if (made.death) {
      // It was killed between taking its name and arriving here.
      made.wanted = std::move(message.wanted);
      return release(made.wanted->id, made, true);
    }
    made.self = std::move(message.actor);
    on(from, std::move(message.wanted));
  });
}

void supervisor::on_argument(const object_id& id, const outcome& argument) {
  const auto found = actors_.find(id);
  if (found == actors_.end() || found->second.death) return;
  if (argument.failed)
    return die(id,
               "an argument of its constructor failed: " + explain_with_trace(failure_in(argument.content)));
  if (--found->second.arguments_missing > 0) return;
  start_replica({id, found->second.wanted->spec.max_restarts});
}

void supervisor::start_replica(replica next) {
  actor& owner = actors_.at(next.actor);
  const std::uint64_t number = ++last_replica_;
  // A moving actor waits for nodes, so that a drain does not kill an actor that fits nowhere else.
  next.host = hosts_.place_on_host(number, *owner.wanted, std::exchange(next.is_moving, false));
  replicas_.emplace(number, next);
  owner.replica = number;
  if (hosts_.at(next.host).worker) construct(number);
}

void supervisor::on(endpoint, const lease_granted& message) {
  objects_.watch(message.worker);
  for (const std::uint64_t number : hosts_.on_granted(message)) construct(number);
}

void supervisor::construct(std::uint64_t number) {
  const replica& next = replicas_.at(number);
  actor& starting = actors_.at(next.actor);
  if (starting.storing) {
    return objects_.listen(starting.storing, [this, number](const object&) {
      if (replicas_.contains(number)) construct(number);
    });
  }
  const actor_wanted& wanted = *starting.wanted;
  if (wanted.spec.durable) begin_durability(starting, hosts_.at(next.host).worker);
  if (!wanted.spec.name.empty()) out_.send(hosts_.at(next.host).worker, fencing_lease_wanted{});
  send_call(objects_, hosts_.at(next.host).worker,
            {.serial = number,
             .function = wanted.spec.constructor.value_or(no_function),
             .depth = wanted.depth,
             .actor = wanted.id,
             .concurrency = static_cast<std::uint32_t>(wanted.spec.max_concurrency),
             .group = wanted.group},
            wanted.spec.arguments);
  if (!wanted.spec.name.empty())
    out_.send(hosts_.at(next.host).worker, actor_named{wanted.id, wanted.spec.name});
}

void supervisor::on(endpoint, const lease_refused& message) {
  if (message.cause.kind == failure_kind::worker_died)
    return on_host_lost(message.key.submit_queue, false, message.cause.message);
  for (const std::uint64_t number : hosts_.remove(message.key.submit_queue)) {
    replica refused = replicas_.extract(number).mapped();
    actor& owner = actors_.at(refused.actor);
    owner.replica = 0;
    // A durable actor that has a state gives up its node, and then waits for room, before it gives up that.
    demand& needs = owner.wanted->spec.needs;
    if (owner.wanted->state && message.cause.kind == failure_kind::unschedulable && needs.bundle.empty() &&
        (!needs.node.empty() || !needs.waits_for_nodes)) {
      needs.node.clear();
      needs.waits_for_nodes = true;
      start_replica(refused);
    } else {
      end(refused.actor, message.cause);
    }
  }
}

void supervisor::on_constructed(const reply_message& reply) {
  const auto found = replicas_.find(reply.serial);
  if (found == replicas_.end()) return;
  const object_id id = found->second.actor;
  if (reply.status == reply_status::failed)
    return die(id, "its constructor failed: " + explain_with_trace(failure_in(reply.result)));
  found->second.is_up = true;
  actor& owner = actors_.at(id);
  // Unless it may be needed again, a large argument should not stay in the store for the actor's whole life.
  actor_spec& spec = owner.wanted->spec;
  if (spec.max_restarts == 0 && (!spec.job || spec.detached)) {
    spec.arguments.clear();
    owner.arguments_kept = {};
  }
  announce(id, owner);
}

void supervisor::on(endpoint, const lease_contended& message) {
  const std::uint64_t number = hosts_.number_of(message.worker);
  if (number == 0) return;
  const host_table::host& home = hosts_.at(number);
  const auto may_move = [&](std::uint64_t each) {
    return actors_.at(replicas_.at(each).actor).wanted->spec.max_restarts != 0;
  };
  const bool is_pinned = !home.lease.needs.node.empty() && home.lease.needs.bundle.empty();
  if (is_pinned || home.is_closed || !std::ranges::all_of(home.replicas, may_move)) return;
  std::set<host_table::caller_of_actor> callers;
  for (const std::uint64_t each : home.replicas) {
    replica& moving = replicas_.at(each);
    moving.is_moving = true;
    const actor& owner = actors_.at(moving.actor);
    for (const endpoint follower : owner.followers) callers.emplace(moving.actor, follower);
    announce(moving.actor, owner);
  }
  hosts_.close(number, std::move(callers));
}

void supervisor::on(endpoint from, const worker_vacated& message) {
  if (const std::uint64_t host = hosts_.number_of(message.worker))
    hosts_.stop_awaiting(host, {message.id, from});
}

void supervisor::stop_awaiting(const object_id& id, const actor& moving, endpoint caller) {
  if (moving.replica != 0) hosts_.stop_awaiting(replicas_.at(moving.replica).host, {id, caller});
}

void supervisor::await_fencing(std::uint64_t host) {
  object silence;
  for (const std::uint64_t number : hosts_.at(host).replicas) {
    const object_id id = replicas_.at(number).actor;
    if (actors_.at(id).wanted->spec.name.empty()) continue;
    if (!silence)
      silence = ask_head(objects_, port::membership, fencing_awaited{{}, hosts_.at(host).worker},
                         wait_limit::endless);
    unfenced_[id] = silence;
    objects_.listen(silence, [this, id](const object&) { unfenced_.erase(id); });
  }
}

void supervisor::restart(const replica& next) {
  const auto doubt = unfenced_.find(next.actor);
  if (doubt == unfenced_.end()) return start_replica(next);
  objects_.listen(doubt->second, [this, next](const object&) {
    if (const auto found = actors_.find(next.actor); found != actors_.end() && !found->second.death)
      start_replica(next);
  });
}

void supervisor::on(endpoint from, const gone& message) {
  if (const std::uint64_t host = hosts_.number_of(from); host != 0 && message.with_node) await_fencing(host);
  on_host_lost(hosts_.number_of(from), true, fmt::format("worker {} {}", to_string(from), message.reason));
  for (auto& [id, each] : actors_) {
    if (each.followers.erase(from) > 0) stop_awaiting(id, each, from);
    each.replies.forget(from);
    if (each.wanted && each.wanted->job.program == from && !each.death) {
      each.keeps_recovery = message.with_node;
      die(id, "its job has ended", intent::ended_with_job);
    }
    if (!each.wanted && id.creator == from) die(id, "its creator " + message.reason);
  }
  std::erase_if(actors_, [](const auto& each) {
    return !each.second.wanted && each.second.death && each.second.followers.empty();
  });
}

void supervisor::on_host_lost(std::uint64_t host, bool has_run, const std::string& cause) {
  for (const std::uint64_t number : hosts_.remove(host)) {
    const replica lost = replicas_.extract(number).mapped();
    actor& owner = actors_.at(lost.actor);
    owner.replica = 0;
    const int failed_starts = lost.is_up ? 0 : lost.failed_starts + 1;
    // A worker that never got the constructor costs no restart.
    const bool costs_restart = has_run && !lost.is_moving;
    if ((costs_restart && lost.restarts_left == 0) ||
        failed_starts >= (owner.wanted->spec.durable ? durable_failed_starts_max : failed_starts_max)) {
      // `end` tells the user only if the actor has no caller, but callers notice only when they call again.
      if (has_run && !owner.followers.empty())
        tell_users(owner, fmt::format("{} died: {}", title_of(owner.wanted->spec), cause));
      die(lost.actor, cause);
      continue;
    }
    if (has_run) {
      ++owner.restarts;
      const std::size_t line_end = std::min(cause.find('\n'), cause.size());
      const std::size_t trace = std::hash<std::string>{}(cause.substr(line_end));
      const std::string told =
          std::exchange(owner.told_trace, trace) == trace ? cause.substr(0, line_end) : cause;
      tell_users(owner, fmt::format("{} restarts {} its state (restart {}): {}", title_of(owner.wanted->spec),
                                    owner.wanted->spec.durable ? "with" : "without", owner.restarts,
                                    lost.is_moving ? "its node is being drained" : told));
    }
    const int restarts_left = lost.restarts_left - (costs_restart && lost.restarts_left > 0 ? 1 : 0);
    restart({lost.actor, restarts_left, failed_starts, 0, false, lost.is_moving});
    announce(lost.actor, owner);
  }
}

supervisor::actor& supervisor::find_or_expect(const object_id& id) {
  const auto [found, is_new] = actors_.try_emplace(id);
  if (is_new) objects_.watch(id.creator);
  return found->second;
}

void supervisor::on(endpoint from, const actor_followed& message) {
  if (!message.following) {
    const auto found = actors_.find(message.id);
    if (found == actors_.end()) return;
    actor& left = found->second;
    left.followers.erase(from);
    stop_awaiting(message.id, left, from);
    if (!left.wanted && !left.death && left.followers.empty()) actors_.erase(found);
    return;
  }
  actor& followed = find_or_expect(message.id);
  followed.followers.insert(from);
  objects_.watch(from);
  out_.send(from, placement(message.id, followed));
}

void supervisor::on(endpoint, const actor_killed& message) {
  actor& killed = find_or_expect(message.id);
  const std::optional<actor_wanted>& wanted = killed.wanted;
  if (message.keeps_recovery) {
    if (!killed.death) killed.keeps_recovery = true;
    die(message.id, "the head could not record it");
  } else {
    // One that could not be restored or recorded has left its state on disk.
    if (wanted && wanted->keeps_state_on_disk && killed.death &&
        std::exchange(killed.death->intended, intent::ended) == intent::none)
      swap_name(objects_, {.name = wanted->name, .is_intended = true, .drops_state = true},
                wait_limit::endless);
    die(message.id, "it was ended by troupe::kill", intent::ended);
  }
  answer(out_, message.reply, wanted && wanted->spec.detached && wanted->spec.max_restarts != 0);
}

void supervisor::on(endpoint, const worker_of_actor_killed& message) {
  const auto found = actors_.find(message.id);
  actor* const known = found == actors_.end() || !found->second.wanted ? nullptr : &found->second;
  replica* const current = known && known->replica != 0 ? &replicas_.at(known->replica) : nullptr;
  if (known && (current ? current->restarts_left : known->wanted->spec.max_restarts) == 0) {
    die(message.id, "it was ended by troupe::kill", intent::ended);
  } else if (const endpoint worker = known ? worker_of(*known) : endpoint{}) {
    // Callers wait for the next worker from now on.
    out_.send(service_at(worker.node, port::scheduler), lease_returned{worker, true});
    on_host_lost(hosts_.number_of(worker), true, "it was ended by troupe::kill");
  } else if (current && current->restarts_left > 0) {
    --current->restarts_left;  // It has yet to start, so the kill costs only that.
  }
  answer(out_, message.reply, std::monostate{});
}

void supervisor::on(endpoint, const actor_exited& message) {
  if (actors_.contains(message.id))
    die(message.id, "it exited with status 0, as exit_actor() does", intent::ended);
}

void supervisor::on(endpoint, const unreferenced& message) {
  const auto found = actors_.find(message.id);
  if (found == actors_.end()) return;
  actor& ending = found->second;
  if (!ending.death) {
    release(message.id, ending, false);
    // A follower is left only if its reference was lost with the process that granted it.
    ending.death = {failure_kind::actor_died, "the actor has ended"};
    announce(message.id, ending);
  }
  actors_.erase(found);
}

void supervisor::die(const object_id& id, const std::string& because, intent intended) {
  const actor& dying = actors_.at(id);
  const std::string title = dying.wanted ? title_of(dying.wanted->spec) : "actor " + to_string(id);
  end(id, {.kind = failure_kind::actor_died,
           .message = fmt::format("{} died: {}", title, because),
           .intended = intended});
}

void supervisor::tell_users(const actor& about, const std::string& text) {
  const endpoint job = about.wanted->job.program;
  out_.send(job, notice{text});
  for (const endpoint each : about.followers) {
    if (each != job && !each.is_worker() && !each.is_service()) out_.send(each, notice{text});
  }
}

void supervisor::end(const object_id& id, const failure& death) {
  actor& ending = actors_.at(id);
  if (ending.death) return;
  ending.death = death;
  if (ending.wanted && ending.followers.empty() && death.intended == intent::none &&
      death.kind != failure_kind::cancelled)
    tell_users(ending, death.message);
  // Callers hear the reason before they see the workers die.
  announce(id, ending);
  release(id, ending, true);
}

void supervisor::release(const object_id& id, actor& ending, bool kill) {
  if (const std::uint64_t number = std::exchange(ending.replica, 0))
    hosts_.evict(replicas_.extract(number).mapped().host, number, id, kill);
  if (!ending.wanted) return;
  actor_wanted& wanted = *ending.wanted;
  wanted.spec.arguments.clear();
  const bool had_state = std::exchange(wanted.state, std::nullopt).has_value();
  ending.replies = {};
  ending.arguments_kept = {};
  wanted.spec.group = wanted.spec.job = ending.self = nullptr;
  if (wanted.spec.name.empty()) return;
  const bool is_intended = ending.death && ending.death->intended != intent::none && !ending.keeps_recovery;
  const name_swapped freeing{
      .name = wanted.name,
      .replacing = id,
      .keeps_recovery = ending.keeps_recovery || (wanted.keeps_state_on_disk && had_state && !is_intended),
      .is_intended = is_intended,
      .drops_state = wanted.keeps_state_on_disk && is_intended};
  const auto free_name = [this, freeing](const object&) {
    swap_name(objects_, freeing, wait_limit::endless);
  };
  unfenced_.contains(id) ? objects_.listen(unfenced_.at(id), free_name) : free_name({});
}

void supervisor::announce(const object_id& id, const actor& changed) {
  if (changed.followers.empty()) return;
  const actor_placed news = placement(id, changed);
  for (const endpoint follower : changed.followers) out_.send(follower, news);
}

endpoint supervisor::worker_of(const actor& known) const {
  return known.replica == 0 ? endpoint{} : hosts_.at(replicas_.at(known.replica).host).worker;
}

actor_placed supervisor::placement(const object_id& id, const actor& known) const {
  actor_placed news{.id = id, .death = known.death};
  if (!known.wanted) return news;
  news.title = title_of(known.wanted->spec);
  news.job = known.wanted->job.program;
  news.concurrency = known.wanted->spec.max_concurrency;
  if (known.replica != 0) {
    const replica& current = replicas_.at(known.replica);
    if (current.is_moving) {
      news.leaving = worker_of(known);
    } else if (current.is_up) {
      news.worker = worker_of(known);
    }
  }
  news.can_restart = known.wanted->spec.max_restarts != 0;
  news.is_durable = known.wanted->spec.durable.has_value();
  news.keeps_state_on_disk = known.wanted->keeps_state_on_disk;
  news.expects_successor = news.keeps_state_on_disk && known.keeps_recovery;
  return news;
}

}  // namespace troupe::detail
