#include "runner/execution_progress.hpp"

#include <algorithm>

#include "protocol/messages/launch.hpp"

namespace troupe::detail {
namespace {

/// Limits how often failures are recorded, so that a DAG that fails constantly costs the head little.
constexpr auto failure_record_interval = 200ms;

}  // namespace

execution_progress::execution_progress(outbox& out, std::shared_ptr<plan_state> execution_plan,
                                       object_id reply)
    : out_{out},
      plan_{std::move(execution_plan)},
      reply_{reply},
      timings_(plan_->last_runs.size(), {.is_unfinished = true}),
      has_failed_(timings_.size()) {
  serials_.reserve(timings_.size());
  report_if_done();
}

void execution_progress::expect(const object& result) {
  serials_.push_back(result->id.serial);
  results_.push_back(result);
}

void execution_progress::cancel(caller& calls) const {
  for (const std::weak_ptr<future_state>& each : results_) {
    if (const object result = each.lock()) calls.cancel(result);
  }
}

bool execution_progress::record_if_slow() {
  if (plan_->prepared.record_key.empty() || finished_ == timings_.size()) return false;
  const bool have_others_started = mark_running();
  if (have_others_started || finished_when_recorded_ != finished_) record();
  return true;
}

void execution_progress::on_resolved(const object& done) {
  const auto step =
      static_cast<std::size_t>(std::ranges::lower_bound(serials_, done->id.serial) - serials_.begin());
  const execution_plan& steps = plan_->prepared.steps;
  const auto is_from_failure = [&](const wire& read) {
    return read.slot >= steps.inputs && has_failed_[read.slot - steps.inputs];
  };
  has_failed_[step] = done->result.failed;
  const bool is_cause = done->result.failed && std::ranges::none_of(steps.steps[step].wires, is_from_failure);
  const call_timing& timing = timings_[step] = timing_in(*done, is_cause);
  plan_->last_runs[step] = {timing.node, timing.result_bytes > inline_bytes_max};
  ++finished_;
  // Record now: the error may end the program before the other steps finish or it sends a record itself.
  if (is_cause && !plan_->prepared.record_key.empty() && out_.now() >= plan_->next_failure_recorded) {
    plan_->next_failure_recorded = out_.now() + failure_record_interval;
    record();
  }
  report_if_done();
}

bool execution_progress::mark_running() {
  bool has_changed = false;
  std::map<endpoint, std::size_t> sent;
  for (std::size_t step = 0; step < results_.size(); ++step) {
    const object result = results_[step].lock();
    const pending_call* const call = result ? result->producer : nullptr;
    if (!call) continue;
    const bool is_running = call->worker && call->queue->may_have_started(*call, sent[call->worker]++);
    has_changed |= std::exchange(timings_[step].is_running, is_running) != is_running;
  }
  return has_changed;
}

void execution_progress::report_if_done() {
  if (finished_ == timings_.size()) answer(out_, reply_, timings_);
}

void execution_progress::record() {
  finished_when_recorded_ = finished_;
  mark_running();
  const plan_prepared& prepared = plan_->prepared;
  out_.send(out_.local(port::launcher),
            record_made{prepared.record_key, pack(timings_).bytes, prepared.job.program});
}

}  // namespace troupe::detail
