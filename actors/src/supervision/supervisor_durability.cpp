// The supervisor as the keeper of durable actors' states. It runs on the node of the actor's job, whose loss
// the actor could not outlive anyway. A detached actor does, so its state goes on to the head's disk.

#include "core/objects/head_calls.hpp"
#include "supervision/supervisor.hpp"

namespace troupe::detail {
namespace {

/// The replies that callers may ask for again. A ref would not outlive this node's hold on it.
buffer replies_to_store(reply_log log, const progress_made& progress) {
  for (const kept_reply& each : progress.replies) log.add(each);
  for (const replies_received& each : progress.received) log.forget(each.caller, each.below);
  std::vector<kept_reply> replies = log.all();
  std::set<object_id> lost;
  for (const kept_reply& each : replies) {
    if (!each.result.refs.empty()) lost.insert({each.caller, each.serial});
  }
  std::erase_if(replies, [&](const kept_reply& each) { return lost.contains({each.caller, each.serial}); });
  const outcome loss =
      failed_with({failure_kind::object_lost,
                   "the call took effect, but its result held a ref that was lost with a node"});
  for (const object_id& call : lost)
    replies.push_back({call.creator, call.serial, reply_status::failed, loss.content});
  return encode(replies, large_values::on_heap).bytes;
}

}  // namespace

void supervisor::on(endpoint from, const actor_id_wanted& message) {
  objects_.send(from, resolved{message.reply, {pack(objects_.create_managed(out_.self(), message.group))}});
}

void supervisor::begin_durability(actor& starting, endpoint worker) {
  const actor_wanted& wanted = *starting.wanted;
  objects_.send(worker, durability_begun{wanted.id, wanted.spec.durable->save, wanted.spec.durable->restore,
                                         wanted.keeps_state_on_disk, wanted.state, starting.replies.all()});
}

void supervisor::on(endpoint from, progress_made message) {
  const auto found = actors_.find(message.actor);
  // An actor whose last handle has gone still finishes its calls, and its worker ends once they are answered.
  if (found == actors_.end()) return out_.send(from, progress_kept{});
  if (worker_of(found->second) != from) return;
  actor& saved = found->second;
  if (!saved.wanted->keeps_state_on_disk || !message.state) return keep(saved, from, std::move(message));

  const stored_state content{message.state->bytes, replies_to_store(saved.replies, message)};
  saved.storing = ask_head(objects_, port::registry,
                           state_stored{{}, saved.wanted->name, message.actor, content}, wait_limit::endless);
  objects_.listen(saved.storing, [this, from, message = std::move(message)](const object& done) mutable {
    const auto still = actors_.find(message.actor);
    if (still == actors_.end() || still->second.death) return;
    still->second.storing = nullptr;
    done->result.failed ? undo(still->second, from, message, failure_in(done->result.content))
                        : keep(still->second, from, std::move(message));
  });
}

void supervisor::log_replies(actor& answering, std::vector<kept_reply> replies) {
  for (kept_reply& each : replies) {
    objects_.watch(each.caller);
    answering.replies.add(std::move(each));
  }
}

void supervisor::keep(actor& saved, endpoint worker, progress_made progress) {
  if (progress.state) saved.wanted->state = std::move(progress.state);
  log_replies(saved, std::move(progress.replies));
  for (const replies_received& each : progress.received) saved.replies.forget(each.caller, each.below);
  out_.send(worker, progress_kept{});
}

// The next worker starts from the state before these calls, and answers them with the error.
void supervisor::undo(actor& unsaved, endpoint worker, const progress_made& progress, failure cause) {
  if (!unsaved.wanted->state) return die(progress.actor, "its state cannot be saved: " + cause.message);
  cause.message = "the call was undone, since it could not be saved: " + cause.message;
  for (const kept_reply& each : progress.replies) {
    objects_.watch(each.caller);
    if (each.status != reply_status::yielded)
      unsaved.replies.add({each.caller, each.serial, reply_status::failed, failed_with(cause).content});
  }
  out_.send(service_at(worker.node, port::scheduler), lease_returned{worker, true});
}

void supervisor::on(endpoint, const replies_received& message) {
  if (const auto found = actors_.find(message.actor); found != actors_.end())
    found->second.replies.forget(message.caller, message.below);
}

}  // namespace troupe::detail
