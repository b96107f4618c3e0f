#include "core/compiled_dags/stage_table.hpp"

#include <algorithm>

#include "core/calls/call_codec.hpp"

namespace troupe::detail {

bool stage_table::receive(const frame& in, const std::vector<object>& objects) {
  if (in.kind == kind_of<token>) return accept(read_token(in, objects)), true;
  return dispatch<stages_wanted, stages_removed, gone>(*this, in, objects) && in.kind != kind_of<gone>;
}

void stage_table::on(endpoint from, stages_wanted message) {
  objects_.watch(from);
  answer(objects_.out(), message.reply, std::monostate{});
  const object_id id{from, message.installation};
  installation& made = installations_.emplace(id, installation{std::move(message)}).first->second;
  for (std::size_t index = 0; index < made.plan.stages.size(); ++index) {
    const stage& each = made.plan.stages[index];
    for (const endpoint reader : each.readers) {
      if (reader != objects_.out().self()) objects_.watch(reader);
    }
    made.actors[each.actor].stages.push_back(index);
    for (const auto& [position, slot] : each.wires)
      made.input_routes.emplace(
          slot, position == wire::no_argument ? input_route{index, {}} : input_route{index, position});
    if (each.wires.empty()) made.input_routes.emplace(start_slot, input_route{index, {}});
  }
}

void stage_table::on(endpoint from, const stages_removed& message) {
  installations_.erase({from, message.installation});
}

void stage_table::on(endpoint from, const gone& message) {
  std::erase_if(installations_, [&](const auto& each) { return each.first.creator == from; });
  const auto sends_there = [&](const stage& each) { return std::ranges::count(each.readers, from) > 0; };
  for (const auto& [id, compiled_dag] : installations_) {
    if (std::ranges::any_of(compiled_dag.plan.stages, sends_there))
      objects_.send(id.creator, reader_lost{id.serial, from, message});
  }
}

void stage_table::accept(token arrived) {
  arrivals_.push_back(std::move(arrived));
  if (arrivals_.size() > 1) return;
  for (; !arrivals_.empty(); arrivals_.pop_front()) {
    const auto found = installations_.find(arrivals_.front().installation);
    if (found != installations_.end()) gather(found->second, arrivals_.front());
  }
}

void stage_table::gather(installation& compiled_dag, const token& arrived) {
  for (auto [each, end] = compiled_dag.input_routes.equal_range(arrived.slot); each != end; ++each) {
    const auto [index, position] = each->second;
    const stage& taker = compiled_dag.plan.stages[index];
    const auto [found, is_new] = compiled_dag.pending.try_emplace({arrived.execution, index});
    pending_inputs& call = found->second;
    if (is_new)
      call = {taker.arguments, std::max<std::size_t>(taker.wires.size(), 1), arrived.is_timed, taker.failure};
    if (arrived.result.failed) {
      call.failure = arrived.result;
    } else if (position) {
      call.arguments[*position] = arrived.result.content;
    }
    if (--call.missing == 0) advance(arrived.installation, compiled_dag, compiled_dag.actors.at(taker.actor));
  }
}

void stage_table::advance(const object_id& id, installation& compiled_dag, actor_stages& at) {
  for (;; ++at.turn) {
    const std::uint64_t execution = at.turn / at.stages.size();
    const std::size_t index = at.stages[at.turn % at.stages.size()];
    const auto found = compiled_dag.pending.find({execution, index});
    if (found == compiled_dag.pending.end() || found->second.missing > 0) return;
    pending_inputs call = std::move(compiled_dag.pending.extract(found).mapped());
    const stage& next = compiled_dag.plan.stages[index];
    token made{id, execution, next.slot, call.is_timed};
    if (call.failure) {
      made.result = std::move(*call.failure);
      on_finished(std::move(made), index, {});
      continue;
    }
    call_header header{.serial = --last_serial_,
                       .function = next.function,
                       .depth = compiled_dag.plan.depth,
                       .actor = next.actor};
    if (compiled_dag.plan.job != job_ || is_named(next.function)) header.name = next.label;
    callee_.admit(id.creator, {std::move(header), std::move(call.arguments)},
                  [this, made = std::move(made), index](reply_message& reply,
                                                        std::vector<fused_stage>& fused_stages) mutable {
                    made.result = {std::move(reply.result), reply.status == reply_status::failed};
                    const std::uint64_t bytes = made.result.failed ? 0 : made.result.content.size;
                    on_finished(
                        std::move(made), index,
                        {{}, reply.started_ns, reply.duration_ns, bytes, 1, {}, std::move(fused_stages)});
                  });
  }
}

void stage_table::on_finished(token made, std::size_t index, const call_timing& timing) {
  const auto found = installations_.find(made.installation);
  if (found == installations_.end()) return;
  const auto [caller, number] = made.installation;
  const stage& finished = found->second.plan.stages[index];
  const bool failed_here = made.result.failed && timing.attempts > 0;
  if (failed_here) {
    failure cause = failure_in(made.result.content);
    cause.stage = finished.names[std::min(timing.fused_stages.size(), finished.names.size() - 1)];
    made.result = failed_with(cause);
    objects_.send(caller, stage_failed{number, made.execution, made.slot, std::move(cause)});
  }
  if (made.is_timed) {
    stage_timed report{number, made.execution, made.slot, timing};
    if (timing.attempts > 0) report.timing.node = to_string(objects_.out().self().node);
    if (failed_here) report.timing.failure = explain(failure_in(made.result.content));
    objects_.send(caller, report);
  }
  for (const endpoint reader : finished.readers) {
    reader == objects_.out().self() ? accept(made) : send_token(objects_, reader, made);
  }
}

}  // namespace troupe::detail
