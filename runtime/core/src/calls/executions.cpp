#include "core/calls/executions.hpp"

#include <algorithm>

#include "core/calls/plan_calls.hpp"
#include "protocol/messages/launch.hpp"

namespace troupe::detail {
namespace {

/// Limits how often failures are recorded, so that a DAG that fails constantly costs the head little.
constexpr auto failure_record_interval = 200ms;

}  // namespace

/// Collects the timings of one run. It holds no result, so each is freed once its last reader has it.
class execution_progress final : public listener {
public:
  execution_progress(executions& owner, execution_plan_ptr plan, std::span<const object> results)
      : owner_{owner}, plan_{std::move(plan)}, timings_(results.size(), {.is_unfinished = true}) {
    steps_.reserve(results.size());
    for (const object& each : results) steps_.push_back({each->id.serial, each});
    report_if_done();
  }

  /// Call periodically, for as long as it returns true.
  bool record_if_slow() {
    if (finished_ == timings_.size()) return false;
    if (mark_running() || finished_when_recorded_ != finished_) record();
    return true;
  }

  void on_resolved(const object& done) override {
    const auto step = static_cast<std::size_t>(
        std::ranges::lower_bound(steps_, done->id.serial, {}, &step_result::serial) - steps_.begin());
    const bool is_cause = done->result.failed && !has_failed_source(step);
    steps_[step].has_failed = done->result.failed;
    const call_timing& timing = timings_[step] = timing_in(*done, is_cause);
    plan_->last_runs[step] = {timing.node, timing.result_bytes > inline_bytes_max};
    ++finished_;
    // What the job's end cuts short stays on record as it last was.
    if (is_cause && !owner_.calls_.is_abandoned()) on_failure(*done);
    report_if_done();
  }

  const object& report() const { return report_; }

private:
  struct step_result {
    std::uint64_t serial;  ///< Ascends with the steps.
    std::weak_ptr<future_state> result;
    bool has_failed = false;
  };

  outbox& out() const { return owner_.calls_.objects().out(); }

  bool has_failed_source(std::size_t step) const {
    const execution_plan& plan = plan_->steps;
    return std::ranges::any_of(plan.steps[step].wires, [&](const wire& read) {
      return read.slot >= plan.inputs && steps_[read.slot - plan.inputs].has_failed;
    });
  }

  void on_failure(const future_state& failed) {
    // Cancelling one output cancels the whole run.
    if (failed.is_cancelled && !std::exchange(is_cancelled_, true)) {
      for (const step_result& each : steps_) {
        if (const object result = each.result.lock()) owner_.calls_.cancel(result);
      }
    }
    // The error may end the program before the other steps finish.
    if (plan_->record_key.empty() || out().now() < plan_->next_failure_recorded) return;
    plan_->next_failure_recorded = out().now() + failure_record_interval;
    record();
  }

  /// Returns whether any step has changed.
  bool mark_running() {
    bool has_changed = false;
    std::map<endpoint, std::size_t> sent;
    for (std::size_t step = 0; step < steps_.size(); ++step) {
      const object result = steps_[step].result.lock();
      const pending_call* const call = result ? result->producer : nullptr;
      if (!call) continue;
      const bool is_running =
          call->worker && call->queue->may_have_started(*call, sent[call->worker]++) && call->is_ready();
      has_changed |= std::exchange(timings_[step].is_running, is_running) != is_running;
    }
    return has_changed;
  }

  void report_if_done() {
    if (finished_ == timings_.size()) owner_.calls_.objects().resolve(report_, {pack(timings_)});
  }

  void record() {
    finished_when_recorded_ = finished_;
    mark_running();
    out().send(out().local(port::launcher), record_made{plan_->record_key, pack(timings_).bytes});
  }

  executions& owner_;
  execution_plan_ptr plan_;  ///< Keeps alive the labels that the run's calls point to.
  std::vector<call_timing> timings_;
  const object report_ = owner_.calls_.objects().create();
  std::vector<step_result> steps_;
  std::size_t finished_ = 0;
  std::optional<std::size_t> finished_when_recorded_;
  bool is_cancelled_ = false;
};

plan_execution executions::start(const execution_plan_ptr& plan, const call_origin& origin,
                                 std::vector<argument> inputs) {
  invariant(inputs.size() == plan->steps.inputs, "a plan gets all its inputs");
  const auto place = [&](std::size_t index, call& what) {
    if (const auto& follows = plan->steps.steps[index].follows;
        follows && plan->last_runs[index].had_large_result)
      what.needs.near = plan->last_runs.at(*follows).node;
    return std::unique_ptr<item_slots>{};
  };
  auto [results, outputs] = submit_plan(calls_, plan->steps, std::move(inputs), origin, place);
  // An input that is also an output gets a ref of its own, so that cancelling that spares the input's call.
  for (auto slot = plan->steps.outputs.begin(); object & output : outputs) {
    if (*slot++ >= plan->steps.inputs || output->is_resolved()) continue;
    object_table& objects = calls_.objects();
    const object input = std::exchange(output, objects.create());
    objects.listen(input, [&objects, output](const object& done) { objects.resolve(output, done->result); });
  }
  const auto progress = std::make_shared<execution_progress>(*this, plan, results);
  for (const object& each : results) calls_.objects().await(each, progress);
  if (!plan->record_key.empty()) {
    latest_[plan.get()] = progress;
    tick_.arm();
  }
  return {std::move(outputs), progress->report()};
}

void executions::on(endpoint, const executions_tick&) {
  tick_.fired();
  std::erase_if(latest_, [](const auto& each) {
    const auto progress = each.second.lock();
    return !progress || !progress->record_if_slow();
  });
  if (!latest_.empty()) tick_.arm();
}

}  // namespace troupe::detail
