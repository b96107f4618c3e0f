#include "core/compiled_dags/stage_table.hpp"

#include <algorithm>

#include "core/calls/call_codec.hpp"
#include "core/calls/event_log.hpp"

namespace troupe::detail {
namespace {

group_key key_of(const stage& which, const stages_wanted& plan) {
  return {event_kind::method, which.label, which.site, which.scope, plan.parent.group};
}

}  // namespace

bool stage_table::receive(const frame& in, const std::vector<object>& objects) {
  if (in.kind == kind_of<token>) {
    token arrived = read_token(in, objects);
    if (const auto found = installations_.find(arrived.installation); found != installations_.end()) {
      found->second.forget_below(arrived.finished_below);
      if (in.from != arrived.installation.creator) found->second.tokens.push_back(arrived);
    }
    return accept(std::move(arrived)), true;
  }
  if (in.kind == kind_of<cause_wanted>) {
    const auto question = unpack<cause_wanted>(in);
    std::optional<cause> found = cause_at(question.point);
    if (found) answer(objects_.out(), question.reply, std::move(*found).cut());
    return found.has_value();
  }
  if (in.kind == kind_of<wait_probed>) {
    const auto question = unpack<wait_probed>(in);
    const std::optional<cause> found = cause_at(question.point);
    if (found && !found->next.empty())
      objects_.send(in.from, wait_explained{question, {.blockers = found->next}});
    return found.has_value();
  }
  return dispatch<stages_wanted, stages_removed, stages_stopped, executions_finished, gone>(*this, in,
                                                                                            objects) &&
         in.kind != kind_of<gone>;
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
    if (made.plan.is_recorded && events_) made.groups.push_back(key_of(each, made.plan).id());
    for (const auto& [position, slot] : each.wires)
      made.input_routes.emplace(
          slot, position == wire::no_argument ? input_route{index, {}} : input_route{index, position});
    if (each.wires.empty()) made.input_routes.emplace(start_slot, input_route{index, {}});
  }
}

void stage_table::on(endpoint from, const stages_removed& message) {
  installations_.erase({from, message.installation});
}

void stage_table::on(endpoint from, const stages_stopped& message) {
  installations_.at({from, message.installation}).stopped = message;
  if (message.dead) objects_.watch(message.dead);
  report_if_stopped({from, message.installation});
}

void stage_table::report_if_stopped(const object_id& id) {
  const auto found = installations_.find(id);
  if (found == installations_.end()) return;
  const installation& ended = found->second;
  if (!ended.stopped || ended.stopped->dead || ended.admitted > 0) return;
  objects_.send(id.creator, resolved{ended.stopped->reply,
                                     {pack(std::vector(ended.tokens.begin(), ended.tokens.end()))}});
  installations_.erase(found);
}

void stage_table::installation::forget_below(std::uint64_t execution) {
  finished_below = std::max(finished_below, execution);
  while (!tokens.empty() && tokens.front().execution < finished_below) tokens.pop_front();
}

void stage_table::on(endpoint from, const executions_finished& message) {
  if (const auto found = installations_.find({from, message.installation}); found != installations_.end())
    found->second.forget_below(message.below);
}

void stage_table::on(endpoint from, const gone& message) {
  std::erase_if(installations_, [&](const auto& each) { return each.first.creator == from; });
  for (auto next = installations_.begin(); next != installations_.end();) {
    auto& [id, each] = *next++;
    if (each.stopped && each.stopped->dead == from) each.stopped->dead = {}, report_if_stopped(object_id{id});
  }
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
    if (found != installations_.end() && !found->second.stopped) gather(found->second, arrivals_.front());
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
    if (--call.missing > 0) continue;
    call.last_slot = arrived.slot;
    if (!compiled_dag.groups.empty()) call.ready_ns = wall_clock_ns();
    advance(arrived.installation, compiled_dag, compiled_dag.actors.at(taker.actor));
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
    const stage_ids& ids = compiled_dag.plan.ids;
    const object_id own = ids.of(execution, next.slot - ids.inputs);
    const bool follows_step = call.last_slot >= ids.inputs && call.last_slot != start_slot;
    const object_id last_input = follows_step ? ids.of(execution, call.last_slot - ids.inputs) : object_id{};
    if (call.failure) {
      made.result = std::move(*call.failure);
      on_finished(std::move(made), index, {},
                  {.id = own, .ready_ns = call.ready_ns, .state = call_state::not_run});
      continue;
    }
    admit(compiled_dag,
          {std::move(made),
           index,
           {.id = own, .last_input = last_input, .ready_ns = call.ready_ns},
           next.exception_retries},
          std::move(call.arguments));
  }
}

void stage_table::admit(installation& compiled_dag, stage_call call, std::vector<value> arguments) {
  const stage& next = compiled_dag.plan.stages[call.index];
  call_header header{.serial = call.run.id.serial,
                     .function = next.function,
                     .depth = compiled_dag.plan.depth,
                     .actor = next.actor,
                     .cache = next.cache};
  if (!compiled_dag.groups.empty()) header.group = compiled_dag.groups[call.index];
  if (compiled_dag.plan.job != job_ || is_named(next.function)) header.name = next.label;
  if (call.retries_left > 0) call.arguments = arguments;
  ++call.run.attempts;
  ++compiled_dag.admitted;
  const endpoint caller = call.made.installation.creator;
  callee_.admit(
      caller, {std::move(header), std::move(arguments)},
      [this, call = std::move(call)](reply_message& reply, std::vector<fused_stage>& fused_stages) mutable {
        on_reply(std::move(call), reply, fused_stages);
      },
      compiled_dag.plan.job);
}

void stage_table::on_reply(stage_call call, reply_message& reply, std::vector<fused_stage>& fused_stages) {
  const object_id id = call.made.installation;
  const auto found = installations_.find(id);
  if (found == installations_.end()) return;
  --found->second.admitted;
  const bool has_failed = reply.status == reply_status::failed;
  if (has_failed && call.retries_left-- > 0) {
    std::vector<value> arguments = std::move(call.arguments);
    return admit(found->second, std::move(call), std::move(arguments));
  }
  call.made.result = {std::move(reply.result), has_failed};
  call_event& run = call.run;
  run.started_ns = reply.started_ns;
  run.duration_ns = reply.duration_ns;
  run.waited_ns = reply.phases.waited_ns;
  run.fetch_us = reply.phases.fetch_us;
  run.setup_us = reply.phases.setup_us;
  run.result_bytes = has_failed ? 0 : call.made.result.content.size;
  run.state = has_failed ? call_state::failed : call_state::succeeded;
  on_finished(std::move(call.made), call.index,
              {{},
               run.started_ns,
               run.run_ns(),
               run.result_bytes,
               static_cast<int>(run.attempts),
               {},
               std::move(fused_stages)},
              run);
  if (found->second.stopped) report_if_stopped(id);
}

void stage_table::on_finished(token made, std::size_t index, const call_timing& timing, call_event run) {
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
  made.finished_below = found->second.finished_below;
  found->second.tokens.push_back(made);
  for (const endpoint reader : finished.readers) {
    reader == objects_.out().self() ? accept(made) : send_token(objects_, reader, made);
  }
  if (!found->second.groups.empty()) record(found->second, finished, made, run);
}

void stage_table::record(const installation& compiled_dag, const stage& finished, const token& made,
                         call_event run) {
  const stages_wanted& plan = compiled_dag.plan;
  run.parent = plan.parent.call;
  run.submitted_ns = run.ready_ns;
  run.worker = objects_.out().self();
  links_.clear();
  for (const stage_source& each : finished.sources) {
    const object_id from = each.fixed ? each.fixed : plan.ids.of(made.execution, each.step);
    links_.push_back({from, run.id, each.group, each.role});
    if (from == run.last_input) run.last_input_group = each.group;
  }
  events_->on_stage(plan.job, key_of(finished, plan), run, links_, made.result);
}

std::optional<cause> stage_table::cause_at(const wait_point& point) const {
  if (point.kind != wait_kind::call || std::as_const(callee_).find(point.id)) return std::nullopt;
  for (const auto& [id, compiled_dag] : installations_) {
    const stages_wanted& plan = compiled_dag.plan;
    const auto place = plan.ids.place_of(point.id);
    if (!place) continue;
    const auto found = std::ranges::find(plan.stages, plan.ids.inputs + place->second, &stage::slot);
    if (found != plan.stages.end()) return cause_of(compiled_dag, place->first, found - plan.stages.begin());
  }
  return std::nullopt;
}

cause stage_table::cause_of(const installation& compiled_dag, std::uint64_t execution,
                            std::size_t index) const {
  const stages_wanted& plan = compiled_dag.plan;
  const stage& wanted = plan.stages[index];
  const actor_stages& at = compiled_dag.actors.at(wanted.actor);
  const std::pair next{at.turn / at.stages.size(), at.stages[at.turn % at.stages.size()]};
  if (std::pair{execution, index} < next) return {};

  const auto gathered = compiled_dag.pending.find({execution, index});
  if (gathered != compiled_dag.pending.end() && gathered->second.missing == 0) {
    return {wanted.names.front() + " waits behind an earlier stage of the same actor",
            {{wait_kind::call, objects_.out().self(),
              plan.ids.of(next.first, plan.stages[next.second].slot - plan.ids.inputs)}}};
  }
  cause found{wanted.names.front() + " waits for its arguments"};
  for (const stage_source& each : wanted.sources) {
    const auto is_its_token = [&](const token& seen) {
      return seen.execution == execution && seen.slot == plan.ids.inputs + each.step;
    };
    if (!each.fixed && std::ranges::none_of(compiled_dag.tokens, is_its_token))
      found.next.push_back({wait_kind::call, each.worker, plan.ids.of(execution, each.step)});
  }
  return found;
}

}  // namespace troupe::detail
