#include "core/calls/execution_queue.hpp"

#include <algorithm>
#include "core/calls/event_log.hpp"

namespace troupe::detail {
namespace {

constexpr std::uint64_t window_bytes = std::uint64_t{64} << 20;
/// What the runner needs for a pending call, besides its values.
constexpr std::uint64_t step_bytes = 1024;
/// The least that is counted for a value which is not known yet. An inline one may be six times as large.
constexpr std::uint64_t unknown_value_bytes = 16 << 10;
/// Reading a run's timings costs about as much as a short call.
constexpr std::uint64_t runs_per_measurement = 16;

void measure_results(prepared_plan& execution_plan, const value& timings) {
  if (execution_plan.runs_finished++ % runs_per_measurement != 0) return;
  execution_plan.result_bytes = 0;
  for (const call_timing& each : decode<std::vector<call_timing>>(timings))
    execution_plan.result_bytes += each.result_bytes <= inline_bytes_max ? each.result_bytes : 0;
}

}  // namespace

prepared_plan::prepared_plan(plan_prepared unsent, object managed_by_runner)
    : message{std::move(unsent)},
      kept{std::move(managed_by_runner)},
      inputs{message.steps.inputs},

      steps{message.steps.steps.size()},
      actors{message.id},
      constant_bytes{constant_bytes_in(message.steps)} {
  for (const step& each : message.steps.steps) {
    if (const std::chrono::nanoseconds limit{each.what.tries.deadline_ns}; limit > 0ns)
      first_deadline = std::min(limit, first_deadline.value_or(limit));
    if (each.what.actor) actors.push_back(each.what.actor->id);
  }
  for (const std::uint32_t slot : message.steps.outputs) {
    const step* const maker =
        slot >= inputs && message.records_events ? &message.steps.steps[slot - inputs] : nullptr;
    output_groups.push_back(maker ? key_of(maker->what, maker->label, {}).id() : group_id{});
  }
  std::ranges::sort(actors);
  actors.erase(std::ranges::unique(actors).begin(), actors.end());
}

plan_execution execution_queue::start(const execution_plan_ptr& execution_plan, const call_origin& origin,
                                      std::vector<argument> inputs) {
  invariant(inputs.size() == execution_plan->inputs, "a plan gets all its inputs");
  const endpoint runner = objects_.out().local(port::runner);
  plan_execution results{{}, objects_.expect(runner)};
  execution_started message{execution_plan->message.id, origin.depth, std::move(inputs), {},
                            results.timings->id,        {},           origin.parent};
  for (const group_id maker : execution_plan->output_groups) {
    const object& output = results.outputs.emplace_back(objects_.expect(runner, origin.job.program));
    if (maker != group_id{}) output->made_by = within(maker, origin.parent.group);
    message.outputs.push_back(output->id);
  }

  execution next{execution_plan, std::move(message), results};
  const bool has_room = waiting_.empty() && bytes_in_order_ < window_bytes;
  if (!has_room && bytes_overtaking_ < window_bytes && is_independent(*execution_plan)) {
    send(next, false);
    return results;
  }
  count_user(*execution_plan, 1);
  has_room ? send(next, true) : hold_back(std::move(next));
  return results;
}

/// A graph that is larger than the window still runs a few executions at once.
std::uint64_t execution_queue::bytes_of(const execution& next) {
  const prepared_plan& execution_plan = *next.execution_plan;
  const std::vector<argument>& inputs = next.message.inputs;
  const auto refs = static_cast<std::uint64_t>(
      std::ranges::count_if(inputs, [](const argument& each) { return each.awaited != nullptr; }));
  const std::uint64_t bytes =
      inline_bytes_in(inputs) + refs * unknown_value_bytes + execution_plan.steps * step_bytes +
      std::max(execution_plan.result_bytes, execution_plan.steps * unknown_value_bytes) +
      (execution_plan.is_sent ? 0 : execution_plan.constant_bytes);
  return std::min(bytes, window_bytes / 4);
}

bool execution_queue::is_independent(const prepared_plan& execution_plan) const {
  return std::ranges::none_of(execution_plan.actors,
                              [&](const object_id& each) { return users_.contains(each); });
}

void execution_queue::count_user(const prepared_plan& execution_plan, int change) {
  for (const object_id& each : execution_plan.actors) {
    const std::int64_t count = users_[each] += change;
    if (count == 0) users_.erase(each);
  }
}

void execution_queue::hold_back(execution next) {
  next.since = objects_.out().now();
  next.is_waiting = true;
  const execution_ptr held = waiting_.emplace_back(std::make_shared<execution>(std::move(next)));
  if (const auto limit = held->execution_plan->first_deadline) {
    deadlines_.emplace(held->since + *limit, held);
    tick_.arm();
  }
  // Cancelling one output cancels them all.
  for (const object& each : held->results.outputs)
    objects_.listen(each,
                    [this, weak = std::weak_ptr{held}](const object& done) { fail(weak, done->result); });
}

void execution_queue::on(endpoint, const execution_queue_tick&) {
  tick_.fired();
  const outcome late = failed_with(
      {failure_kind::timeout, "a call reached its deadline while its execution waited behind earlier ones"});
  while (!deadlines_.empty() &&
         (deadlines_.begin()->first <= objects_.out().now() || deadlines_.begin()->second.expired()))
    fail(deadlines_.extract(deadlines_.begin()).mapped(), late);
  if (!deadlines_.empty()) tick_.arm();
}

void execution_queue::fail(const std::weak_ptr<execution>& held, const outcome& result) {
  const execution_ptr failing = held.lock();
  if (!failing || !std::exchange(failing->is_waiting, false)) return;
  count_user(*failing->execution_plan, -1);
  // The runner never got this execution, so its results are resolved locally.
  for (const object_id& each : failing->message.outputs) objects_.on({}, resolved{each, result});
  objects_.on({}, resolved{failing->message.timings, result});
  *failing = {};
}

void execution_queue::send(const execution& next, bool is_in_order) {
  const std::uint64_t bytes = bytes_of(next);
  (is_in_order ? bytes_in_order_ : bytes_overtaking_) += bytes;
  const endpoint runner = objects_.out().local(port::runner);
  if (!std::exchange(next.execution_plan->is_sent, true)) {
    objects_.send(runner, next.execution_plan->message);
    next.execution_plan->message.steps = {};
  }
  objects_.send(runner, next.message);
  objects_.listen(next.results.timings,
                  [this, is_in_order, bytes, execution_plan = next.execution_plan](const object& done) {
                    (is_in_order ? bytes_in_order_ : bytes_overtaking_) -= bytes;
                    if (is_in_order) count_user(*execution_plan, -1);
                    if (!done->result.failed) measure_results(*execution_plan, done->result.content);
                    send_what_fits();
                  });
}

void execution_queue::send_what_fits() {
  while (!waiting_.empty() && bytes_in_order_ < window_bytes) {
    const execution_ptr next = std::move(waiting_.front());
    waiting_.pop_front();
    if (!std::exchange(next->is_waiting, false)) continue;
    next->message.waited = objects_.out().now() - next->since;
    send(*next, true);
  }
}

}  // namespace troupe::detail
