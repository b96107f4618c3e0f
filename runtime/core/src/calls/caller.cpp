#include "core/calls/caller.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/recycling_allocator.hpp"
#include "calls/task_queues.hpp"
#include "core/calls/call_codec.hpp"
#include "core/calls/event_log.hpp"
#include "core/calls/task_spec.hpp"
#include "core/objects/origins.hpp"

namespace troupe::detail {
namespace {

/// A smaller result costs little more memory than the call that waits to read it.
constexpr std::uint64_t large_result_bytes = 4096;

/// The outcome of an item that its call did not yield.
outcome end_of_items(const outcome& ended) {
  return ended.failed ? ended
                      : failed_with({failure_kind::past_end, "the call ended without yielding this item"});
}

}  // namespace

void pending_call::on_resolved(const object& done) {
  owner->on_argument(*this, done);
}

caller::caller(object_table& objects, queue_factory actor_queues, event_log* events)
    : objects_{objects},
      events_{events},
      tasks_{std::make_unique<task_queues>(*this)},
      actors_{actor_queues ? actor_queues(*this) : nullptr} {
  // Only workers need orphan specs: a program's calls end with it, and a node's with their results.
  if (objects.out().self().is_worker()) objects.set_orphan_describer(orphan_spec_for);
}

caller::~caller() {
  // Break the ownership cycles between waiting calls and their arguments.
  std::vector<call_ptr> left;
  for (pending_call& each : unfinished_) left.push_back(each.shared_from_this());
  unfinished_.clear();
  for (const call_ptr& each : left) {
    each->arguments.clear();
    each->after.reset();
    each->continued.reset();
  }
}

object caller::submit(call&& what, const call_origin& origin, std::string_view label,
                      std::unique_ptr<item_slots> items) {
  invariant(actors_ || !what.actor, "an executable that calls actors links them");
  const auto made = std::allocate_shared<pending_call>(recycling_allocator<pending_call>{});
  made->owner = this;
  made->queue = &(what.actor ? actors_ : tasks_)->queue_for(what, origin);
  made->origin = origin;
  made->result = objects_.create();
  made->result->producer = made.get();
  made->function = what.function;
  made->is_titled = !what.title.empty();
  made->label = made->is_titled ? what.title.c_str() : label;
  made->is_fused = what.is_fused;
  made->routing.affinity = static_cast<std::uint32_t>(what.affinity ^ what.affinity >> 32);
  if (!what.cache.empty()) made->cache = std::make_unique<buffer>(std::move(what.cache));
  made->site = what.site;
  made->arguments = std::move(what.arguments);
  if (!what.after.empty()) made->after = std::make_unique<std::vector<object>>(what.after);
  made->reports_unread = what.reports_unread;
  const group_key key = key_of(what, label, origin.parent.group);
  made->actor = std::move(what.actor);
  made->tries = what.tries;
  made->retries_at_first = what.tries.max_retries;
  made->items = std::move(items);
  if (events_ && origin.is_recorded) events_->on_submitted(*made, key);
  if (made->items) {
    for (const object& item : made->items->waiting) expect_item(*made, *item);
  }
  if (what.tries.deadline_ns > 0)
    set_deadline(*made, objects_.out().now() + std::chrono::nanoseconds{what.tries.deadline_ns});

  // Count one extra missing argument, so that the call cannot start before this function is done with it.
  made->arguments_missing = 1;
  unfinished_.push_back(*made);

  made->queue->admit(made);
  for (std::size_t i = 0; i < made->arguments.size(); ++i) {
    const object awaited = made->arguments[i].awaited;
    if (made->arguments[i].constant.blob)
      tell_origin(objects_.out(), made->arguments[i].constant, "an argument of ", label, made->site);
    if (!awaited) continue;
    ++made->arguments_missing;
    if (awaited->consumers++ == 0) awaited->first_consumer = made.get();
    objects_.listen(awaited, made);
  }
  for (const object& each : what.after) {
    ++made->arguments_missing;
    objects_.listen(each, made);
  }
  if (!made->is_settled())
    --made->arguments_missing == 0 ? made->queue->advance(made) : made->queue->on_waiting(made);
  return made->result;
}

void caller::on_argument(pending_call& call, const object& argument) {
  if (call.is_settled()) return;
  if (call.awaits_graph()) return on_graph_ended(call);
  call.last_input = argument->id;
  call.last_input_group = argument->made_by;
  if (argument->result.failed) {
    call.result->has_failed_input = true;
    return settle(call, argument->result);
  }
  std::uint32_t& generation = call.result->run.generation;
  if (const value& content = argument->result.content; content.blob || content.size > large_result_bytes)
    generation = std::max(generation, argument->run.generation + 1);
  if (call.early) call.early->hash_balance += hash_of_forwarded(argument->result.content);
  if (--call.arguments_missing > 0) return;
  if (call.is_sent_ahead) {
    if (call.group) call.result->run.ready_ns = argument->run.started_ns + argument->run.duration_ns;
    if (call.early && call.early->result) finish_early(call);
    return;
  }
  if (call.group) call.result->run.ready_ns = wall_clock_ns();
  call.queue->advance(call.shared_from_this());
}

void caller::expect_item(pending_call& call, future_state& item) {
  item.producer = &call;
  item.made_by = call.result->made_by;
  if (call.group) events_->on_alias(call.origin.job.program, item.id, call.result->id);
}

void caller::allow_items(const object& done, std::span<const object> items) {
  pending_call* const call = done->producer;
  for (const object& item : items) {
    if (call) {
      expect_item(*call, *call->items->waiting.emplace_back(item));
    } else {
      objects_.resolve(item, end_of_items(done->result));
    }
  }
  if (!call || !call->worker) return;
  objects_.out().send(call->worker,
                      room_made{call->serial(), call->items->delivered + call->items->waiting.size()});
}

void caller::cancel(const object& target, cancel_terms terms) {
  if (target->is_resolved()) return;
  const outcome cancelled = failed_with({failure_kind::cancelled, "the call was cancelled"});
  if (target->producer) {
    target->is_cancelled = true;
    return settle(*target->producer, cancelled, terms);
  }
  if (const endpoint source = objects_.source_of(*target))
    objects_.out().send(source, result_cancelled{target->id, terms});
  // A borrowed object is shared, and every holder must see the same outcome.
  if (!target->borrowed) objects_.resolve(target, cancelled);
}

void caller::on(endpoint, const result_cancelled& message) {
  if (const object target = objects_.find(message.id); target && !target->borrowed)
    cancel(target, message.terms);
}

void caller::set_deadline(pending_call& call, deadline due) {
  if (call.due != never) deadlines_.erase({call.due, call.serial()});
  call.due = due;
  deadlines_.emplace(std::pair{due, call.serial()}, &call);
  remind_of(due);
}

void caller::remind_of(deadline due) {
  if (due >= next_reminder_) return;
  next_reminder_ = due;
  outbox& out = objects_.out();
  out.remind(std::chrono::ceil<std::chrono::milliseconds>(due - out.now()), deadline_due{});
}

void caller::on(endpoint, const deadline_due&) {
  const deadline now = objects_.out().now();
  while (!deadlines_.empty() && deadlines_.begin()->first.first <= now) {
    pending_call& late = *deadlines_.begin()->second;
    settle(late, failed_with({failure_kind::timeout,
                              fmt::format("{} did not finish within its deadline of {:g} s", late.label,
                                          static_cast<double>(late.tries.deadline_ns) / 1e9)}));
  }
  if (next_reminder_ <= now) next_reminder_ = never;
  if (!deadlines_.empty()) remind_of(deadlines_.begin()->first.first);
}

void caller::settle(pending_call& call, const outcome& result, cancel_terms terms) {
  const call_ptr kept = call.shared_from_this();
  if (call.worker) objects_.out().send(call.worker, call_recalled{call.serial(), terms});
  if (!call.worker && call.is_ready()) call.queue->withdraw(call);
  const bool is_queued = !call.is_ready() && !call.is_sent_ahead && !call.awaits_graph();
  continuation_state graph{call.continued ? std::move(call.continued->steps) : decltype(graph.steps){}};
  finish(call, result);
  if (is_queued) call.queue->advance(kept);
  cancel_graph(graph);
}

void caller::send(call_ptr call, endpoint worker, bool by_name, entry_terms entry,
                  std::uint64_t answered_below) {
  call->worker = worker;
  call->routing.has_started = call->routing.has_left_lease = call->routing.is_suspended = false;
  call->routing.started_ns = 0;
  call->routing.is_in_other_job = by_name;
  call->sent_as = ++sent_;
  call_header header{call->serial(), call->function, call->origin.depth};
  header.entry = entry;
  header.answered_below = answered_below;
  header.may_continue = !by_name;
  header.may_suspend = call->queue->lets_suspend;
  if (call->cache) header.cache = *call->cache;
  // Another job knows nothing of this one's groups.
  if (!by_name) header.group = call->result->made_by;
  call->early = call->is_ready() || call->is_sent_ahead ? nullptr : std::make_unique<early_state>();
  if (call->early) {
    call->is_sent_ahead = true;
    header.forwarded = static_cast<std::uint32_t>(call->arguments_missing);
    ask_for_forwarding(*call);
  } else if (call->is_sent_ahead) {
    const auto missing = std::ranges::find_if(call->arguments, is_missing);
    header.follows = missing->awaited->id.serial;
    header.followed_position = static_cast<std::uint32_t>(missing - call->arguments.begin());
  }
  if (call->is_titled) header.title = call->label;
  if (call->actor) header.actor = call->queue->successor ? call->queue->successor : call->actor->id;
  if (by_name || (call->actor && is_named(call->function))) header.name = call->label;
  if (item_slots* const items = call->items.get()) {
    items->held_back.clear();
    header.is_split = items->together;
    header.items_skipped = items->delivered;
    header.items_allowed = items->delivered + items->waiting.size();
  }
  if (in_flight_.empty() && worker.node != objects_.out().self().node)
    round_trips_.on_sent_alone(worker.node, header.serial);
  send_call(objects_, worker, header, call->arguments);
  in_flight_.emplace(header.serial, std::move(call));
}

void caller::finish(pending_call& call, outcome result) {
  if (call.is_settled() || !call.result->producer) return;
  call.result->producer = nullptr;
  unfinished_.erase(unfinished_.iterator_to(call));
  if ((call.early && call.early->result) || call.awaits_graph()) --call.queue->calls_completed;
  // The worker records a run that is cut short, but only for its own job.
  if (call.worker && call.routing.is_in_other_job && call.routing.started_ns > 0)
    call.count_attempt(call.worker);
  if (call.group) events_->on_ended(call, result, call.result->id);
  if (result.content.blob && !result.failed)
    tell_origin(objects_.out(), result.content, "the result of ", call.label, call.site, call.result->id);
  if (call.due != never) deadlines_.erase({call.due, call.serial()});
  // Kept alive here, so that the call's items and its result share one tracked failure.
  const auto tracked = result.failed && call.reports_unread
                           ? objects_.unread().track(call.origin.job.program, result.content)
                           : nullptr;
  if (call.items) {
    finish_items(call, result);
  } else if (!result.failed) {
    if (!call.result->run.fused_stages.empty() &&
        call.arguments.at(fused_stage_sink::checkpoint_position).constant.blob) {
      // A stored checkpoint is freed with this call, so recomputation must start at the first fused stage.
      call.arguments[fused_stage_sink::first_fused_stage_position] = {pack(0)};
      call.arguments[fused_stage_sink::checkpoint_position] = {};
    }
    record_lineage(objects_, call, {&result.content, 1});
  }
  // Otherwise a chain of calls would keep every link alive, and be destroyed by recursion.
  call.arguments.clear();
  call.after.reset();
  call.continued.reset();
  const bool has_made_room = backlog_.remove(call);
  objects_.resolve(call.result, std::move(result));
  if (has_made_room) tasks_->resume();
}

void caller::finish_items(pending_call& call, const outcome& result) {
  std::vector<value> parts = std::exchange(call.items->held_back, {});
  if (result.failed && !call.items->has_thrown) parts.clear();
  record_lineage(objects_, call, parts);
  const std::deque<object> waiting = std::exchange(call.items->waiting, {});
  for (const object& item : waiting) {
    item->producer = nullptr;
    item->run.generation = call.result->run.generation;
  }
  const outcome rest = end_of_items(result);
  for (std::size_t i = 0; i < waiting.size(); ++i) {
    objects_.resolve(waiting[i], i < parts.size() ? outcome{std::move(parts[i])} : rest);
  }
}

void caller::finish_sent(const submit_queue& queue, const outcome& result) {
  for (const call_ptr& call : sent_if([&](const pending_call& each) { return each.queue == &queue; })) {
    finish(*call, result);
  }
}

void caller::receive(const frame& in, const std::vector<object>& objects) {
  if (in.kind == kind_of<reply_message>) return on_reply(in.from, read_reply(in, objects));
  if (objects_.receive(in, objects) ||
      dispatch<fused_stage_finished, result_cancelled, deadline_due>(*this, in, objects))
    return;
  if (in.kind == kind_of<gone>) return on_gone(in.from, unpack<gone>(in));
  tasks_->receive(in);
  if (actors_) actors_->receive(in);
}

void caller::release_dropped() {
  for (const object_id& id : objects_.release_dropped()) {
    if (actors_) actors_->on_dropped(id);
  }
}

void caller::abandon(const failure& cause) {
  const outcome result = failed_with(cause);
  is_abandoned_ = true;
  objects_.abandon(cause);
  for (const auto& [serial, call] : std::exchange(in_flight_, {})) finish(*call, result);
  tasks_->abandon(result);
  if (actors_) actors_->abandon(result);
}

call_timing timing_in(const future_state& result, bool explains_unstarted) {
  if (!result.is_resolved()) return {};
  const run_record& run = result.run;
  call_timing timing{
      .node = run.attempts > 0 ? to_string(run.node) : "",
      .started_ns = run.started_ns,
      .duration_ns = std::max<std::int64_t>(run.duration_ns - std::int64_t{1000} * run.phases.setup_us, 0),
      .result_bytes = result.result.failed ? 0 : result.result.content.size,
      .attempts = run.attempts,
      .fused_stages = run.fused_stages,
      .queued_ns =
          run.ready_ns > 0 ? std::max<std::int64_t>(run.started_ns - run.ready_ns - run.retried_ns, 0) : 0};
  if (!result.result.failed) return timing;
  const failure cause = failure_in(result.result.content);
  timing.is_cancelled = cause.kind == failure_kind::cancelled;
  timing.has_failed_input = result.has_failed_input;
  if (run.attempts > 0 || explains_unstarted) timing.failure = explain(cause);
  return timing;
}

}  // namespace troupe::detail
