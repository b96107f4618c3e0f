// When a worker dies, the others stop and hand over their tokens. What is left of the executions under way
// then runs as plain calls, which have the usual retries, and later executions are compiled again.

#include <fmt/core.h>

#include "compiled_dags/resumption.hpp"
#include "core/calls/event_log.hpp"
#include "core/compiled_dags/compiled_dag_driver.hpp"

namespace troupe::detail {
namespace {

/// Ends an execution whose steps are plain calls. It may outlive its driver.
struct plain_progress {
  void count() {
    if (--missing > 0) return;
    if (timings) objects.resolve(timings, {pack(timed)});
    objects.resolve(finished, {});
  }

  object_table& objects;
  object finished;
  object timings;
  std::vector<call_timing> timed;
  std::size_t missing = 1;
  std::string failed_stage{};
};

call_event event_of(const future_state& result, const object_id& id, const object_id& parent) {
  const run_record& run = result.run;
  return {.id = id,
          .parent = parent,
          .submitted_ns = run.started_ns > 0 ? run.started_ns : wall_clock_ns(),
          .started_ns = run.started_ns,
          .duration_ns = run.duration_ns,
          .worker = {run.node, run.worker_index},
          .attempts = static_cast<std::uint32_t>(run.attempts),
          .state = result.has_failed_input ? call_state::not_run
                   : result.result.failed  ? call_state::failed
                                           : call_state::succeeded};
}

}  // namespace

void compiled_dag_driver::on_gone(endpoint worker, const gone& death) {
  if (!first_steps_.contains(worker) || phase_ == phase::stopping) return;
  if (phase_ != phase::running || executions_.empty()) return start_anew();
  phase_ = phase::stopping;
  std::map<endpoint, object> answers;
  // The caller has yet to see the frame that told of the death, and would send calls to the dead worker.
  std::vector<object> pending{objects_.expect(objects_.out().self())};
  answer(objects_.out(), pending.front()->id, std::monostate{});
  for (const auto& [other, step] : first_steps_) {
    if (other == worker) continue;
    const object& reply = answers[other] = pending.emplace_back(objects_.expect(other));
    objects_.send(other, stages_stopped{reply->id, installation(), death.with_node ? endpoint{} : worker});
  }
  after(pending, [=, this] { resume(worker, death, answers); });
}

void compiled_dag_driver::resume(endpoint worker, const gone& death,
                                 const std::map<endpoint, object>& answers) {
  std::set<endpoint> dead{worker};
  for (const auto& [other, answer] : answers) {
    if (answer->result.failed) {
      dead.insert(other);
      continue;
    }
    for (token& each : decode<std::vector<token>>(answer->result.content)) {
      if (const auto found = executions_.find(each.execution); found != executions_.end())
        found->second.known.emplace(step_of(each.slot), std::move(each.result));
    }
  }
  resumption progress{what_.steps, workers_, dead, !death.with_node && dead.size() == 1};
  for (const auto& [actor, location] : locations_) {
    if (decode<actor_location>(location->result.content).second > 1) progress.note_concurrent(actor);
  }
  for (auto next = executions_.begin(); next != executions_.end() && next->second.has_begun;
       next = executions_.erase(next)) {
    auto& [number, begun] = *next;
    const std::vector<step_fate> fates = progress.fates_in(begun.known);
    run_plainly(number, begun, [&, &begun = begun](std::uint32_t index, call& what) -> object {
      const auto known = begun.known.find(index);
      const outcome result = known == begun.known.end() ? outcome{} : known->second;
      const bool is_lost =
          death.with_node && result.content.blob && result.content.blob->id.creator.node == worker.node;
      if (fates[index] == step_fate::unstarted ||
          ((fates[index] == step_fate::in_doubt || is_lost) && what.tries.max_retries-- > 0))
        return nullptr;
      if (fates[index] == step_fate::finished) return objects_.create(result);
      const std::string why = workers_[index] == worker ? death.reason : "has died";
      object failed = objects_.create(
          failed_with(failure_at(index, {failure_kind::actor_died,
                                         fmt::format("its worker {} {}", to_string(workers_[index]), why)})));
      failed->run = {.node = workers_[index].node, .attempts = 1, .worker_index = workers_[index].index};
      return failed;
    });
  }
  start_anew();
}

void compiled_dag_driver::run_plainly(std::uint64_t number, execution& rest,
                                      function_ref<object(std::uint32_t, call&)> settled) {
  const auto progress =
      std::make_shared<plain_progress>(plain_progress{objects_, rest.finished, rest.timings, rest.timed});
  const endpoint job = what_.origin.job.program;
  // The stages of an execution that has begun are on record already, and lack only their ends.
  event_log* const events = rest.has_begun ? calls_.events() : nullptr;
  call_origin origin = what_.origin;
  origin.is_recorded = !rest.has_begun;

  std::vector<argument> slots = std::move(rest.inputs);
  for (std::uint32_t index = 0; index < what_.steps.steps.size(); ++index) {
    const step& next = what_.steps.steps[index];
    const char* const label = interned_text{next.label}.c_str();
    call what = next.wired(slots);
    object result = settled(index, what);
    const bool had_finished = result && result->run.attempts == 0;
    if (!result) result = calls_.submit(std::move(what), origin, label);
    slots.push_back({.awaited = result});
    if (had_finished) continue;
    ++progress->missing;
    objects_.listen(result,
                    [=, key = key_of(next.what, label, origin.parent.group), id = ids().of(number, index),
                     stage = failure_at(index, {}).stage](const object& done) {
                      if (done->result.failed && progress->failed_stage.empty())
                        progress->failed_stage = stage;
                      if (progress->timings) progress->timed[index] = timing_in(*done);
                      if (events)
                        events->on_stage(job, key, event_of(*done, id, origin.parent.call), {}, done->result);
                      progress->count();
                    });
  }

  std::erase_if(plain_outputs_, [](const auto& each) { return each.second.expired(); });
  for (std::size_t index = 0; const object& output : rest.outputs) {
    const argument& given = slots[what_.steps.outputs[index++]];
    const object source = given.awaited ? given.awaited : objects_.create({given.constant});
    plain_outputs_.emplace(output->id, source);
    if (!rest.has_begun && calls_.events()) calls_.events()->on_alias(job, output->id, source->id);
    objects_.listen(source, [progress, job, output](const object& done) {
      if (!done->result.failed) return progress->objects.resolve(output, done->result);
      failure cause = failure_in(done->result.content);
      if (cause.stage.empty()) cause.stage = progress->failed_stage;
      progress->objects.resolve_for(job, output, failed_with(cause));
    });
  }
  what_.earlier.push_back(rest.finished);
  progress->count();
}

void compiled_dag_driver::uninstall() {
  for (const auto& [worker, step] : std::exchange(first_steps_, {}))
    objects_.send(worker, stages_removed{installation()});
  installation_ = std::make_shared<std::uint64_t>(++numbers_);
  phase_ = phase::absent;
  locations_.clear();
  input_readers_.clear();
  next_execution_ = told_finished_below_ = 0;
}

void compiled_dag_driver::start_anew() {
  uninstall();
  for (auto& [number, waiting] : std::exchange(executions_, {}))
    executions_.emplace(next_execution_++, std::move(waiting));
  if (!executions_.empty()) locate();
}

void compiled_dag_driver::reset(const failure& cause) {
  uninstall();
  const outcome result = failed_with(cause);
  for (const auto& [number, each] : std::exchange(executions_, {})) {
    for (const object& output : each.outputs) objects_.resolve_for(what_.origin.job.program, output, result);
    if (each.timings) objects_.resolve(each.timings, result);
    objects_.resolve(each.finished, {});
  }
}

}  // namespace troupe::detail
