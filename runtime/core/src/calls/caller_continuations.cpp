// A call that returns a graph leaves its worker, and its caller submits the graph's steps as its own calls.

#include "core/calls/caller.hpp"
#include "core/calls/event_log.hpp"
#include "core/calls/graph_codec.hpp"

namespace troupe::detail {
namespace {

bool may_retry_graph(const pending_call& call) {
  return call.tries.retry_exceptions && call.tries.max_retries > 0;
}

/// A graph's large arguments lie on the node of the task that made it, and only that task can make them
/// again.
bool may_retry_after(const pending_call& call, failure_kind cause) {
  if (cause == failure_kind::object_lost && !call.actor && call.tries.max_retries > 0) return true;
  return cause != failure_kind::cancelled && may_retry_graph(call);
}

/// The call that only passes on this one's result, and so can wait for this one's graph in its place.
pending_call* tail_caller_of(const pending_call& call) {
  pending_call* const outer = call.result->first_consumer;
  const bool passes_on = outer && outer->awaits_graph() && outer->continued->output == call.result;
  // A ref that a task returned may have other readers.
  const bool is_only_reader = call.result->consumers == 1 && call.result->references.empty();
  return passes_on && is_only_reader && (!may_retry_graph(call) || may_retry_graph(*outer)) ? outer : nullptr;
}

/// Succeeds once `result` has a value or an error.
object end_of(object_table& objects, const object& result) {
  object ended = objects.create();
  objects.listen(result, [&objects, ended](const object&) { objects.resolve(ended, {}); });
  return ended;
}

}  // namespace

object caller::submit_graph(const pending_call& parent, const object_id& parent_id, returned_graph& graph,
                            continuation_state& into) {
  call_origin origin = parent.origin;
  origin.parent = {parent_id, parent.result->made_by};
  // The caller's own calls on an actor may be waiting for this graph, so its calls cannot queue behind them.
  origin.process = {};
  std::map<object_id, object> waiting_calls;  // The latest on each actor.
  into.steps.clear();
  std::vector<argument> slots;
  slots.reserve(graph.steps.size());
  // The failure of a step that is read becomes the graph's, after which the other failures are of no
  // interest.
  for (const step& each : graph.steps) {
    for (const wire& read : each.wires) graph.steps.at(read.slot).what.reports_unread = false;
  }
  for (step& each : graph.steps) {
    each.what.scope = into.scope;
    call what = each.wires.empty() ? std::move(each.what) : each.wired(slots);
    const object_id actor = what.actor ? what.actor->id : object_id{};
    if (const auto earlier = waiting_calls.extract(actor))
      what.after.push_back(end_of(objects_, earlier.mapped()));
    const object result = submit(std::move(what), origin, interned_text{each.label}.c_str());
    if (actor && result->producer && !result->producer->is_ready()) waiting_calls.emplace(actor, result);
    slots.push_back({.awaited = result});
    into.steps.push_back(result);
  }
  if (!graph.result) return slots.at(graph.output).awaited;
  // A ref that the call was only given is not its own to cancel.
  if (graph.result->id.creator == endpoint{parent.result->run.node, parent.result->run.worker_index})
    into.steps.push_back(graph.result);
  return graph.result;
}

void caller::continue_call(const call_ptr& call, const value& encoded) {
  ++graphs_received_;
  returned_graph graph = decode_graph(encoded);
  pending_call* const outer = graph.resumed_stage == 0 ? tail_caller_of(*call) : nullptr;
  const call_ptr waiting = outer ? outer->shared_from_this() : call;
  if (!outer) {
    call->continued = std::make_unique<continuation_state>();
    call->continued->scope = interned_text{"returned by " + std::string{call->label}};
    call->arguments_missing = 1;
    call->is_sent_ahead = false;
  }
  // The result's id comes to stand for the step that gives the result, so the call's event needs another.
  const bool leaves_result = !outer && graph.resumed_stage == 0;
  const object_id id = leaves_result && call->group ? objects_.create()->id : call->result->id;
  const object output = submit_graph(*call, id, graph, *waiting->continued);

  if (graph.resumed_stage > 0) {
    call->arguments.at(fused_stage_sink::first_fused_stage_position) = {pack(graph.resumed_stage)};
    call->arguments.at(fused_stage_sink::checkpoint_position) = {.awaited = output};
    call->queue->admit(call);
    return objects_.listen(output, call);
  }
  if (output->consumers++ == 0) output->first_consumer = waiting.get();
  waiting->continued->output = output;
  const outcome returned{{.refs = {output}}};
  if (outer) {
    // Nothing of a finished turn is kept, so a long loop needs no more memory than a short one.
    if (call->due < outer->due)
      outer->tries.deadline_ns = call->tries.deadline_ns, set_deadline(*outer, call->due);
    call->result->listeners.clear();
    finish(*call, returned);
  } else {
    ++call->queue->calls_completed;
    if (call->group) events_->on_ended(*call, returned, id);
    call->group = nullptr;
  }
  objects_.listen(output, waiting);
}

void caller::on_graph_ended(pending_call& call) {
  const object output = call.continued->output;
  if (!output->result.failed || is_abandoned_ ||
      !may_retry_after(call, failure_in(output->result.content).kind)) {
    if (events_ && call.result->made_by != group_id{})
      events_->on_alias(call.origin.job.program, call.result->id, output->id);
    return finish(call, output->result);
  }
  cancel_graph(*std::exchange(call.continued, nullptr));
  --call.tries.max_retries;
  --call.queue->calls_completed;
  call.arguments_missing = 0;
  call.queue->admit(call.shared_from_this());
  call.queue->advance(call.shared_from_this());
}

void caller::cancel_graph(continuation_state& graph) {
  const bool is_outermost = to_cancel_.empty();
  std::ranges::move(graph.steps, std::back_inserter(to_cancel_));
  if (!is_outermost) return;
  for (std::size_t next = 0; next < to_cancel_.size(); ++next) {
    if (const object result = to_cancel_[next].lock()) cancel(result);
  }
  to_cancel_.clear();
}

}  // namespace troupe::detail
