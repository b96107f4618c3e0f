#include "calls/execution_queue.hpp"

#include <algorithm>

namespace troupe::detail {
namespace {

constexpr std::uint64_t window_bytes = std::uint64_t{64} << 20;
/// What the runner needs for a pending call, besides its values.
constexpr std::uint64_t step_bytes = 1024;
constexpr std::uint64_t guessed_result_bytes = 16 << 10;
/// Reading a run's timings costs about as much as a short call.
constexpr std::uint64_t runs_per_measurement = 16;

std::uint64_t inline_bytes_in(std::span<const argument> arguments) {
  std::uint64_t bytes = 0;
  for (const argument& each : arguments) bytes += each.constant.bytes.size();
  return bytes;
}

void measure_results(prepared_routine& routine, const value& timings) {
  if (routine.runs_finished++ % runs_per_measurement != 0) return;
  routine.result_bytes = 0;
  for (const call_timing& each : decode<std::vector<call_timing>>(timings))
    routine.result_bytes += each.result_bytes <= inline_bytes_max ? each.result_bytes : 0;
}

}  // namespace

prepared_routine::prepared_routine(routine_prepared unsent, object kept_by_runner)
    : message{std::move(unsent)},
      kept{std::move(kept_by_runner)},
      inputs{message.steps.inputs},
      outputs{message.steps.outputs.size()},
      steps{message.steps.steps.size()},
      actors{message.id},
      result_bytes{steps * guessed_result_bytes} {
  for (const step& each : message.steps.steps) {
    constant_bytes += inline_bytes_in(each.what.arguments);
    if (each.what.actor) actors.push_back(each.what.actor->id);
  }
  std::ranges::sort(actors);
  actors.erase(std::ranges::unique(actors).begin(), actors.end());
}

routine_run execution_queue::start(const routine_ptr& routine, std::uint32_t depth,
                                   std::vector<argument> inputs) {
  invariant(inputs.size() == routine->inputs, "a routine gets all its inputs");
  const endpoint runner = objects_.out().local(port::runner);
  routine_run results{{}, objects_.expect(runner)};
  routine_started message{routine->message.id, depth, std::move(inputs), {}, results.timings->id};
  for (std::size_t i = 0; i < routine->outputs; ++i) {
    message.outputs.push_back(
        results.outputs.emplace_back(objects_.expect(runner, routine->message.job.program))->id);
  }

  execution next{routine, std::move(message), results, never};
  if (waiting_.empty() && bytes_in_order_ < window_bytes) {
    send(std::move(next), bytes_in_order_);
  } else if (bytes_overtaking_ < window_bytes && !waiting_.empty() && is_independent(*routine)) {
    send(std::move(next), bytes_overtaking_);
  } else {
    next.since = objects_.out().now();
    for (const object_id& each : routine->actors) ++waiting_users_[each];
    waiting_.push_back(std::move(next));
  }
  return results;
}

/// A graph that is larger than the window still runs a few executions at once.
std::uint64_t execution_queue::bytes_of(const execution& next) {
  const prepared_routine& routine = *next.routine;
  return std::min(window_bytes / 4, inline_bytes_in(next.message.inputs) + routine.result_bytes +
                                        routine.steps * step_bytes +
                                        (routine.is_sent ? 0 : routine.constant_bytes));
}

bool execution_queue::is_independent(const prepared_routine& routine) const {
  return std::ranges::none_of(routine.actors,
                              [&](const object_id& each) { return waiting_users_.contains(each); });
}

void execution_queue::send(execution next, std::uint64_t& budget) {
  const std::uint64_t bytes = bytes_of(next);
  budget += bytes;
  const endpoint runner = objects_.out().local(port::runner);
  if (!std::exchange(next.routine->is_sent, true)) {
    objects_.send(runner, next.routine->message);
    next.routine->message.steps = {};
  }
  if (next.since != never) next.message.waited = objects_.out().now() - next.since;
  objects_.send(runner, next.message);
  objects_.listen(next.results.timings,
                  [this, &budget, bytes, sent = std::weak_ptr{next.routine}](const object& done) {
                    budget -= bytes;
                    // Timings fail only when the session ends, which fails those that wait too.
                    if (done->result.failed) return;
                    if (const routine_ptr routine = sent.lock())
                      measure_results(*routine, done->result.content);
                    send_what_fits();
                  });
}

void execution_queue::send_what_fits() {
  while (!waiting_.empty() && bytes_in_order_ < window_bytes) {
    execution next = take_oldest();
    const auto cancelled = std::ranges::find_if(next.results.outputs, has_failed);
    if (cancelled == next.results.outputs.end()) {
      send(std::move(next), bytes_in_order_);
      continue;
    }
    // The runner has never heard of it, so its answers are made up here.
    const outcome result = (*cancelled)->result;
    for (const object_id& each : next.message.outputs) objects_.on({}, resolved{each, result});
    objects_.on({}, resolved{next.message.timings, result});
  }
}

execution_queue::execution execution_queue::take_oldest() {
  execution oldest = std::move(waiting_.front());
  waiting_.pop_front();
  for (const object_id& each : oldest.routine->actors) {
    if (--waiting_users_.at(each) == 0) waiting_users_.erase(each);
  }
  return oldest;
}

}  // namespace troupe::detail
