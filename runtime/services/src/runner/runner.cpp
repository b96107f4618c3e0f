#include "runner/runner.hpp"

#include <fmt/core.h>

#include "base/system.hpp"
#include "core/calls/plan_calls.hpp"

namespace troupe::detail {

void runner::receive(const frame& in) {
  {
    const std::vector<object> objects = objects_.import(in);
    const bool is_lineage = dispatch<lineage_recorded, unreferenced>(lineage_, in, objects);
    const bool is_own =
        dispatch<execution_started, plan_prepared, call_inherited, value_lost, result_cancelled, wait_probed,
                 cause_wanted, process_queried, unreferenced, runner_tick>(*this, in, objects) ||
        dispatch<events_due, flush_wanted>(events_, in);
    if (!is_lineage && !is_own) calls_.receive(in, objects);
  }
  calls_.release_dropped();
}

void runner::on(endpoint, plan_prepared message) {
  const object_id id = message.id;
  const std::uint64_t bytes = constant_bytes_in(message.steps);
  if (!constants_.has_room_for(bytes)) return;
  std::vector<plan_state::last_run> none_yet(message.steps.steps.size());
  plans_.emplace(id, std::make_shared<plan_state>(
                         plan_state{std::move(message), std::move(none_yet), {constants_, bytes}}));
}

void runner::on(endpoint from, execution_started message) {
  const auto found = plans_.find(message.id);
  if (found == plans_.end()) {
    const failure full{
        failure_kind::overloaded,
        fmt::format(
            "node {} already keeps {} of other DAGs' constants: drop their roots, or bind refs from put",
            to_string(objects_.out().self().node), format_bytes(constants_.limit()))};
    for (const object_id& each : message.outputs) refuse(objects_.out(), each, full);
    return refuse(objects_.out(), message.timings, full);
  }
  const auto execution_plan = found->second;
  const plan_prepared& prepared = execution_plan->prepared;
  const auto& last_runs = execution_plan->last_runs;
  const call_origin origin{from, prepared.job, message.depth, prepared.records_events, message.parent};
  const auto progress = std::make_shared<execution_progress>(objects_.out(), execution_plan, message.timings);
  execution_plan->latest = progress;
  if (!prepared.record_key.empty()) tick_.arm();

  const auto place = [&](std::size_t index, call& what) {
    what.waited = message.waited;
    if (const auto& follows = prepared.steps.steps[index].follows;
        follows && last_runs[index].had_large_result)
      what.needs.near = last_runs.at(*follows).node;
    return std::unique_ptr<item_slots>{};
  };
  const auto [results, outputs] =
      submit_plan(calls_, prepared.steps, std::move(message.inputs), origin, place);
  for (const object& each : results) progress->expect(each);
  for (const object& each : results) objects_.listen(each, progress);
  for (std::size_t i = 0; i < message.outputs.size(); ++i) {
    if (prepared.records_events) events_.on_alias(prepared.job.program, message.outputs[i], outputs[i]->id);
    reply_later(message.outputs[i], {from, outputs[i], progress});
  }
}

void runner::reply_later(const object_id& id, pending_reply pending) {
  const object result = pending.result;
  pending_replies_.emplace(id, std::move(pending));
  objects_.listen(result, [this, id](const object& done) {
    done->mark_read();
    objects_.send(pending_replies_.extract(id).mapped().to, resolved{id, done->result});
  });
}

void runner::on(endpoint from, const call_inherited& message) {
  if (const auto found = pending_replies_.find(message.id); found != pending_replies_.end()) {
    found->second.to = from;
  } else if (message.orphan) {
    orphan left = decode<orphan>(*message.orphan);
    std::vector<object>& parts = inherited_[left.call];
    if (parts.empty()) parts = lineage_.run(std::move(left.how), message.id.creator);
    const object wanted = parts.at(left.part);
    objects_.listen(wanted, [this, call = left.call](const object&) { inherited_.erase(call); });
    reply_later(message.id, {from, wanted, nullptr});
  } else {
    objects_.send(from, resolved{message.id, failed_with(message.loss)});
  }
}

void runner::on(endpoint from, const value_lost& message) {
  reply_later(message.reply, {from, lineage_.recover(message.lineage, message.part), nullptr});
}

void runner::on(endpoint, const result_cancelled& message) {
  const auto found = pending_replies_.find(message.id);
  if (found == pending_replies_.end()) return;
  const pending_reply pending = found->second;
  if (pending.part_of) return pending.part_of->cancel(calls_);
  calls_.cancel(pending.result);
}

void runner::on(endpoint from, const wait_probed& message) {
  const auto found = pending_replies_.find(message.point.id);
  if (found == pending_replies_.end() || message.point.kind != wait_kind::result) return;
  if (auto held_up = calls_.blockage_of({&found->second.result, 1})) {
    objects_.send(from, wait_explained{message, std::move(*held_up)});
  }
}

void runner::on(endpoint, const cause_wanted& message) {
  const auto pending = pending_replies_.find(message.point.id);
  if (pending == pending_replies_.end() && !message.point.id.creator.is_service()) {
    return answer(
        objects_.out(), message.reply,
        cause{"a DAG's execution waits in its program behind earlier ones, unless it has just ended"});
  }
  answer(objects_.out(), message.reply,
         pending == pending_replies_.end() ? calls_.cause_of(message.point.id)
                                           : cause{"", calls_.points_for({&pending->second.result, 1})});
}

void runner::on(endpoint, const process_queried& message) {
  answer(objects_.out(), message.reply, calls_.activity(message.job));
}

void runner::on(endpoint, const unreferenced& message) {
  // Flush now, because the plan's job may be ending and users look at its events right away.
  if (plans_.erase(message.id) > 0) events_.flush();
}

void runner::on(endpoint, const runner_tick&) {
  tick_.fired();
  for (const auto& [id, execution_plan] : plans_) {
    const auto progress = execution_plan->latest.lock();
    if (progress && progress->record_if_slow()) tick_.arm();
  }
}

}  // namespace troupe::detail
