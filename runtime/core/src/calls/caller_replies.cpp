// What a caller does when a worker answers a call, or dies with it.

#include <algorithm>

#include "calls/task_queues.hpp"
#include "core/calls/caller.hpp"
#include "core/calls/event_log.hpp"
#include "core/calls/task_spec.hpp"
#include "core/objects/origins.hpp"

namespace troupe::detail {
namespace {

/// A call that ends a durable actor's worker each time must not do so for ever.
constexpr int durable_attempts_max = 10;
constexpr int free_attempts_max = 20;

bool may_retry_exception(const pending_call& call, const reply_message& reply) {
  return reply.status == reply_status::failed && call.tries.retry_exceptions && call.tries.max_retries > 0 &&
         !failure_in(reply.result).is_final;
}

}  // namespace

void pending_call::count_attempt(endpoint on) {
  run_record& run = result->run;
  run.node = on.node;
  run.worker_index = on.index;
  ++run.attempts;
  if (routing.started_ns == 0) return;
  run.started_ns = routing.started_ns;
  run.retried_ns +=
      std::exchange(run.duration_ns, std::max<std::int64_t>(wall_clock_ns() - run.started_ns, 0));
}

void caller::on_reply(endpoint worker, reply_message&& reply) {
  const auto sent = in_flight_.find(reply.serial);
  if (sent == in_flight_.end() || sent->second->worker != worker) return;
  if (reply.status == reply_status::started) {
    pending_call& call = *sent->second;
    call.routing.has_started = true;
    call.routing.started_ns = reply.started_ns;
    if (call.routing.is_in_other_job && reply.started_ns > 0 && call.group && !call.is_settled())
      events_->on_started_in_other_job(call);
    return;
  }
  if (reply.status == reply_status::suspended || reply.status == reply_status::resumed) {
    const call_ptr call = sent->second;
    call->routing.is_suspended = reply.status == reply_status::suspended;
    if (!std::exchange(call->routing.has_left_lease, true)) call->queue->on_suspended(*call, worker, reply);
    return;
  }
  if (reply.status == reply_status::yielded) return on_item(*call_ptr{sent->second}, std::move(reply.result));
  const call_ptr call = std::move(sent->second);
  in_flight_.erase(sent);
  call->worker = {};
  round_trips_.on_reply(worker.node, reply);
  if (reply.status == reply_status::returned) return call->queue->take_back(worker, {&call, 1});

  if (reply.status == reply_status::lacks_argument && !call->is_settled()) {
    call->queue->completed(*call, worker, reply);
    return recover_argument(call, decode<std::size_t>(reply.result));
  }
  if (!call->is_settled()) {
    run_record& run = call->result->run;
    run = {worker.node,
           run.attempts + 1,
           reply.started_ns,
           reply.duration_ns,
           std::move(run.fused_stages),
           worker.index,
           run.generation,
           reply.phases,
           run.ready_ns,
           run.retried_ns + run.duration_ns};
    if (may_retry_exception(*call, reply)) {
      --call->tries.max_retries;
      return call->queue->take_back(worker, {&call, 1});
    }
  }
  if (call->items) call->items->has_thrown = reply.status == reply_status::failed;
  // The call's room and its worker count as free first, so that a call that waited can take its place.
  const bool has_made_room = backlog_.remove(*call);
  call->queue->completed(*call, worker, reply);
  outcome result{std::move(reply.result), reply.status == reply_status::failed};
  const bool is_graph = reply.status == reply_status::continued;
  if (call->early && !call->is_settled()) {
    call->early->result = std::move(result);
    call->early->is_graph = is_graph;
    call->early->hash_balance -= reply.forwarded_hash;
    ++call->queue->calls_completed;
    if (call->is_ready()) finish_early(*call);
  } else if (is_graph && !call->is_settled()) {
    continue_call(call, result.content);
  } else {
    finish(*call, std::move(result));
  }
  if (has_made_room) tasks_->resume();
}

void caller::on(endpoint from, fused_stage_finished message) {
  const auto sent = in_flight_.find(message.serial);
  if (sent == in_flight_.end() || sent->second->worker != from || sent->second->is_settled()) return;
  pending_call& call = *sent->second;
  call.result->run.fused_stages.resize(message.index);
  call.result->run.fused_stages.push_back(message.figures);
  if (!message.checkpoint) return;
  call.arguments.at(fused_stage_sink::first_fused_stage_position) = {pack(message.index + 1)};
  call.arguments.at(fused_stage_sink::checkpoint_position) = {std::move(*message.checkpoint)};
  call.tries.max_retries = call.retries_at_first;
}

void caller::recover_argument(const call_ptr& call, std::size_t position) {
  const value lost = value_of(call->arguments.at(position));
  const endpoint manager = lost.lineage->id.at_owner(port::runner);
  const object again = objects_.expect(manager);
  objects_.send(manager, value_lost{again->id, lost.lineage->id, lost.part});
  call->is_sent_ahead = false;
  call->arguments[position] = {lost, again};
  call->arguments_missing = 1;
  call->queue->admit(call);
  objects_.listen(again, call);
}

void caller::on_item(pending_call& call, value item) {
  if (call.is_settled()) return;
  if (item.blob) tell_origin(objects_.out(), item, "a result of ", call.label, call.site);
  item_slots& slots = *call.items;
  slots.bytes += item.size;
  if (slots.together) return slots.held_back.push_back(std::move(item));
  record_lineage(objects_, call, {&item, 1});
  const object target = std::move(slots.waiting.front());
  slots.waiting.pop_front();
  ++slots.delivered;
  objects_.resolve(target, {std::move(item)});
}

std::vector<call_ptr> caller::sent_if(function_ref<bool(const pending_call&)> is_wanted) const {
  std::vector<call_ptr> calls;
  for (const auto& [serial, call] : in_flight_) {
    if (is_wanted(*call)) calls.push_back(call);
  }
  std::ranges::sort(calls, {}, &pending_call::sent_as);
  return calls;
}

bool caller::has_died_for_good(pending_call& call, std::size_t earlier, bool is_alone, endpoint worker,
                               const gone& death) {
  const submit_queue& queue = *call.queue;
  // A worker's replies all arrive before `gone`, unless they were lost along with the node. A durable actor's
  // are held back, so its calls are sent again one by one to find the cause.
  const bool is_suspect =
      queue.is_durable
          ? is_alone && !death.with_node
          : (queue.may_have_started(call, earlier) && (call.is_ready() || call.early)) || death.with_node;
  if (!(is_suspect || call.routing.has_left_lease) || call.is_settled()) return false;
  call.count_attempt(worker);
  // A suspended task did not crash its worker, but a child that it starts on each attempt may have.
  if (call.routing.is_suspended && call.result->run.attempts < free_attempts_max) return false;
  return queue.is_durable ? call.result->run.attempts >= durable_attempts_max : call.tries.max_retries-- <= 0;
}

void caller::on_gone(endpoint from, const gone& death) {
  if (death.with_node) round_trips_.forget(from.node);
  tasks_->on_gone(from, death);
  if (actors_) actors_->on_gone(from, death);

  std::vector<std::vector<call_ptr>> by_queue;
  std::unordered_map<const submit_queue*, std::size_t> positions;
  for (call_ptr& call : sent_if([&](const pending_call& each) { return each.worker == from; })) {
    in_flight_.erase(call->serial());
    call->worker = {};
    const auto [position, is_new] = positions.try_emplace(call->queue, by_queue.size());
    (is_new ? by_queue.emplace_back() : by_queue[position->second]).push_back(std::move(call));
  }
  for (const std::vector<call_ptr>& calls : by_queue) {
    submit_queue& queue = *calls.front()->queue;
    for (std::size_t earlier = 0; const call_ptr& call : calls) {
      if (has_died_for_good(*call, earlier, calls.size() == 1, from, death))
        finish(*call, failed_with(queue.death_of(*call, from, death)));
      if (!call->routing.has_left_lease) ++earlier;
    }
    queue.take_back(from, calls);
  }
}

}  // namespace troupe::detail
