#include "calls/caller.hpp"

#include <algorithm>

#include "calls/extension.hpp"
#include "calls/task_lanes.hpp"

namespace troupe::detail {

void pending_call::on_resolved(const object& done) {
  owner->on_argument(*this, done);
}

caller::caller(object_table& objects)
    : objects_{objects},
      tasks_{std::make_unique<task_lanes>(*this)},
      actors_{installed_actors.make_lanes ? installed_actors.make_lanes(*this) : nullptr} {}

object caller::submit(call what, const call_origin& origin, std::string_view label) {
  invariant(actors_ || !what.actor, "an executable that calls actors links them");
  const auto made = std::make_shared<pending_call>();
  made->owner = this;
  made->route = &(what.actor ? actors_ : tasks_)->lane_for(what, origin);
  made->result = objects_.create();
  made->result->producer = made.get();
  made->function = what.function;
  made->origin = origin.process;
  made->depth = origin.depth;
  made->label = label;
  made->arguments = std::move(what.arguments);
  made->actor = std::move(what.actor);
  made->retries_left = what.max_retries;
  // One more than it lacks, so that it cannot start while this function still looks at it.
  made->arguments_missing = 1;
  ++unfinished_;
  made->route->admit(made);

  for (std::size_t i = 0; i < made->arguments.size(); ++i) {
    const object awaited = made->arguments[i].awaited;
    if (!awaited) continue;
    ++made->arguments_missing;
    objects_.listen(awaited, made);
  }
  if (!made->is_settled() && --made->arguments_missing == 0) made->route->advance(made);
  return made->result;
}

void caller::on_argument(pending_call& call, const object& argument) {
  if (call.is_settled()) return;
  if (argument->result.failed) return settle(call.result, argument->result);
  if (--call.arguments_missing == 0) call.route->advance(call.shared_from_this());
}

void caller::settle(const object& target, const outcome& result) {
  if (!target->producer) return objects_.resolve(target, result);
  const call_ptr call = target->producer->shared_from_this();
  if (call->worker) objects_.out().send(call->worker, call_recalled{target->id.serial});
  finish(*call, result);
  if (!call->is_ready()) call->route->advance(call);
}

void caller::send(call_ptr call, endpoint worker) {
  const auto [calls, is_first] = in_flight_.try_emplace(worker);
  if (is_first) objects_.watch(worker);
  call->worker = worker;
  const object_id actor = call->actor ? call->actor->id : object_id{};
  send_call(objects_, worker, {call->result->id.serial, call->function, call->depth, actor}, call->arguments);
  calls->second.push_back(std::move(call));
}

void caller::finish(pending_call& call, outcome result) {
  if (call.is_settled()) return;
  --unfinished_;
  // Otherwise a chain of calls would keep every link alive, and be destroyed by recursion.
  call.arguments.clear();
  objects_.resolve(call.result, std::move(result));
}

void caller::receive(const frame& in, const std::vector<object>& objects) {
  if (in.kind == kind_of<reply_message>) return on_reply(in.from, read_reply(in, objects));
  if (objects_.receive(in, objects)) return;
  if (in.kind == kind_of<gone>) return on_gone(in.from, unpack<gone>(in));
  tasks_->receive(in);
  if (actors_) actors_->receive(in);
}

void caller::on_reply(endpoint worker, reply_message reply) {
  const auto sent = in_flight_.find(worker);
  if (sent == in_flight_.end()) return;
  std::deque<call_ptr>& calls = sent->second;
  const auto found =
      std::ranges::find(calls, reply.serial, [](const call_ptr& each) { return each->result->id.serial; });
  if (found == calls.end()) return;
  const call_ptr call = std::move(*found);
  if (found == calls.begin()) {
    calls.pop_front();
  } else {
    calls.erase(found);
  }
  call->worker = {};

  if (reply.status == reply_status::returned) return call->route->take_back(worker, {&call, 1});
  if (!call->is_settled()) {
    run_record& run = call->result->run;
    run = {worker.node, run.attempts + 1, reply.started_ns, reply.duration_ns};
  }
  // The worker counts as free first, so that a call that waited for this result can take its place.
  call->route->completed(worker, reply.duration_ns);
  finish(*call, {std::move(reply.result), reply.status == reply_status::failed});
}

void caller::on_gone(endpoint from, const gone& death) {
  tasks_->on_gone(from, death);
  if (actors_) actors_->on_gone(from, death);
  auto sent = in_flight_.extract(from);
  if (!sent) return;

  // A worker runs calls in order, and its replies all arrive before `gone`. So only the first can have
  // started, unless replies were lost along with the node.
  std::size_t suspects = death.with_node ? sent.mapped().size() : 1;
  std::vector<std::pair<lane*, std::vector<call_ptr>>> by_lane;
  for (const call_ptr& call : sent.mapped()) {
    call->worker = {};
    if (by_lane.empty() || by_lane.back().first != call->route) by_lane.push_back({call->route, {}});
    by_lane.back().second.push_back(call);
    if (suspects == 0) continue;
    --suspects;
    if (call->is_settled()) continue;
    call->result->run.node = from.node;
    ++call->result->run.attempts;
    if (call->retries_left-- <= 0) finish(*call, failed_with(call->route->death_of(*call, from, death)));
  }
  // Each batch goes to the front of its lane, so the last goes first.
  std::ranges::reverse(by_lane);
  for (const auto& [route, calls] : by_lane) route->take_back(from, calls);
}

void caller::release_dropped() {
  for (const object_id& id : objects_.release_dropped()) {
    if (actors_) actors_->on_dropped(id);
  }
}

void caller::abandon(const failure& cause) {
  const outcome result = failed_with(cause);
  objects_.abandon(cause);
  for (const auto& [worker, calls] : std::exchange(in_flight_, {})) {
    for (const call_ptr& call : calls) finish(*call, result);
  }
  tasks_->abandon(result);
  if (actors_) actors_->abandon(result);
}

call_timing timing_in(const cell& result) {
  if (!result.is_resolved()) return {};
  return {.node = result.run.attempts > 0 ? to_string(result.run.node) : "",
          .started_ns = result.run.started_ns,
          .duration_ns = result.run.duration_ns,
          .result_bytes = result.result.failed ? 0 : result.result.content.size,
          .attempts = result.run.attempts,
          .failed = result.result.failed};
}

}  // namespace troupe::detail
