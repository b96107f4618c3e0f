#include "core/compiled_dags/compiled_dag_driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "compiled_dags/resumption.hpp"
#include "core/calls/call_codec.hpp"
#include "core/calls/event_log.hpp"

namespace troupe::detail {
namespace {

/// Timing an execution costs a message from every stage.
constexpr auto timing_interval = 100ms;

constexpr auto no_step_settled = [](std::uint32_t, call&) { return object{}; };

}  // namespace

compiled_dag_driver::compiled_dag_driver(caller& calls, std::uint64_t& numbers, definition what)
    : calls_{calls},
      objects_{calls.objects()},
      numbers_{numbers},
      what_{std::move(what)},
      installation_{std::make_shared<std::uint64_t>(++numbers_)} {
  const execution_plan& steps = what_.steps;
  for (std::uint32_t slot = steps.inputs; const step& each : steps.steps) {
    for (const wire& read : each.wires) {
      last_slots_.erase(read.slot);
      reading_slots_.emplace(read.slot, slot);
    }
    last_slots_.insert(slot++);
    groups_.push_back(key_of(each.what, each.label, what_.origin.parent.group).id());
  }
  for (std::size_t index = 0; index < steps.outputs.size(); ++index) {
    outputs_by_slot_.emplace(steps.outputs[index], index);
    if (steps.outputs[index] >= steps.inputs) last_slots_.insert(steps.outputs[index]);
  }
  locate();
}

void compiled_dag_driver::listen(const object& wanted, std::function<void(const outcome&)> callback) {
  objects_.listen(
      wanted, [current = std::weak_ptr{installation_}, callback = std::move(callback)](const object& done) {
        if (!current.expired()) callback(done->result);
      });
}

void compiled_dag_driver::after(const std::vector<object>& objects, std::function<void()> then) {
  const auto missing = std::make_shared<std::size_t>(objects.size() + 1);
  const auto on_resolved = [missing, then = std::move(then)](const outcome&) {
    if (--*missing == 0) then();
  };
  for (const object& each : objects) listen(each, on_resolved);
  on_resolved({});
}

stage_ids compiled_dag_driver::ids() const {
  // The bits above these name an object's manager.
  constexpr std::uint64_t installations =
      (1 << (object_id::manager_shift - stage_ids::installation_shift)) - 1;
  return {{objects_.out().self(), (installation() % installations + 1) << stage_ids::installation_shift},
          what_.steps.inputs,
          static_cast<std::uint32_t>(groups_.size())};
}

std::vector<stage_source> compiled_dag_driver::sources_of(const step& reader) const {
  std::vector<stage_source> sources;
  const auto add_fixed = [&](const object& input, link_role role) {
    if (input && input->made_by != group_id{}) sources.push_back({role, input->made_by, input->id});
  };
  add_fixed(reader.what.actor, link_role::callee);
  for (const argument& given : reader.what.arguments) {
    add_fixed(given.awaited, link_role::argument);
    for (const object& inner : given.constant.refs) add_fixed(inner, link_role::nested);
  }
  for (const auto& [position, slot] : reader.wires) {
    if (slot < what_.steps.inputs) continue;
    const auto step = static_cast<std::uint32_t>(step_of(slot));
    sources.push_back({position == wire::no_argument ? link_role::after : link_role::argument,
                       groups_[step],
                       {},
                       step,
                       workers_[step]});
  }
  return sources;
}

std::optional<cause> compiled_dag_driver::cause_of(const object_id& output) const {
  if (const auto plain = plain_outputs_.find(output); plain != plain_outputs_.end()) {
    const object source = plain->second.lock();
    return source ? cause{"", calls_.points_for({&source, 1})} : cause{};
  }
  for (const auto& [number, each] : executions_) {
    const auto found = std::ranges::find(each.outputs, output, [](const object& held) { return held->id; });
    if (found == each.outputs.end()) continue;
    const std::uint32_t slot = what_.steps.outputs[found - each.outputs.begin()];
    if (slot < what_.steps.inputs)
      return cause{"a compiled DAG's output waits for the input that it passes on"};
    const std::string title = fmt::format("execution {} of the compiled {}", number + 1,
                                          what_.steps.steps[step_of(slot)].what.scope.c_str());
    if (phase_ == phase::running) {
      return cause{title + " has not finished",
                   {{wait_kind::call, workers_[step_of(slot)],
                     ids().of(number, static_cast<std::uint32_t>(step_of(slot)))}}};
    }
    std::vector<object> locations;
    locations.reserve(locations_.size());
    for (const auto& [actor, location] : locations_) locations.push_back(location);
    return cause{title + " waits for its actors", calls_.points_for(locations)}.cut();
  }
  return std::nullopt;
}

std::optional<blockage> compiled_dag_driver::blockage_of(const object_id& output) const {
  std::vector<object> awaited = what_.earlier;
  if (const auto plain = plain_outputs_.find(output); plain != plain_outputs_.end()) {
    awaited = {plain->second.lock()};
    if (!awaited.front()) return std::nullopt;
  } else if (phase_ == phase::running) {
    std::vector<wait_point> stages = cause_of(output).value().next;
    return stages.empty() ? std::nullopt : std::optional{blockage{.blockers = std::move(stages)}};
  }
  for (const auto& [actor, location] : locations_) awaited.push_back(location);
  return calls_.blockage_of(awaited);
}

void compiled_dag_driver::locate() {
  phase_ = phase::installing;
  call_origin unrecorded = what_.origin;
  unrecorded.is_recorded = false;
  std::vector<object> needed = what_.earlier;
  for (const step& each : what_.steps.steps) {
    const auto [location, is_new] = locations_.try_emplace(each.what.actor->id);
    if (is_new) {
      // Locating has no side effects, so it may be retried on a restarted actor.
      location->second = calls_.submit({.function = locate_function,
                                        .actor = each.what.actor,
                                        .tries = {INT_MAX},
                                        .reports_unread = false},
                                       unrecorded, "a compiled DAG's start");
      needed.push_back(location->second);
    }
    for (const argument& given : each.what.arguments) {
      if (given.awaited) needed.push_back(given.awaited);
    }
  }
  after(needed, [this] { install(); });
}

void compiled_dag_driver::use_plain_calls() {
  phase_ = phase::plain;
  first_steps_.clear();
  for (auto& [number, waiting] : std::exchange(executions_, {}))
    run_plainly(number, waiting, no_step_settled);
}

void compiled_dag_driver::install() {
  const execution_plan& steps = what_.steps;
  std::vector<endpoint>& workers = workers_ = {};
  std::map<std::uint32_t, std::set<endpoint>> readers;
  for (const step& each : steps.steps) {
    const outcome& location = locations_.at(each.what.actor->id)->result;
    if (location.failed) return reset(failure_at(workers.size(), failure_in(location.content)));
    const endpoint worker = workers.emplace_back(decode<actor_location>(location.content).first);
    if (!worker) return use_plain_calls();
    if (worker == objects_.out().self()) {
      return reset({failure_kind::input,
                    "a compiled DAG cannot be run by one of its own actors, or from their worker"});
    }
    first_steps_.try_emplace(worker, workers.size() - 1);
    for (const wire& read : each.wires)
      (read.slot < steps.inputs ? input_readers_ : readers)[read.slot].insert(worker);
    if (each.wires.empty()) input_readers_[start_slot].insert(worker);
  }
  for (const std::uint32_t slot : last_slots_) readers[slot].insert(objects_.out().self());

  std::map<endpoint, std::vector<stage>> by_worker;
  sources_.clear();
  for (std::uint32_t slot = steps.inputs; const step& each : steps.steps) {
    stage made{.slot = slot,
               .names = what_.stage_names[step_of(slot)],
               .function = each.what.function,
               .label = each.label,
               .actor = each.what.actor->id,
               .wires = each.wires,
               .readers = {readers[slot].begin(), readers[slot].end()},
               .site = each.what.site,
               .scope = each.what.scope,
               .sources = sources_.emplace_back(sources_of(each)),
               .exception_retries = each.what.tries.retry_exceptions ? each.what.tries.max_retries : 0,
               .cache = each.what.cache};
    for (const argument& given : each.what.arguments) {
      made.arguments.push_back(value_of(given));
      if (given.awaited && given.awaited->result.failed) made.failure = given.awaited->result;
    }
    by_worker[workers[step_of(slot++)]].push_back(std::move(made));
  }
  std::vector<object> replies;
  for (auto& [worker, stages] : by_worker) {
    const object_id reply = replies.emplace_back(objects_.expect(worker))->id;
    objects_.send(worker,
                  stages_wanted{reply, installation(), what_.origin.job.program, what_.origin.depth,
                                std::move(stages), ids(), what_.origin.parent, calls_.events() != nullptr});
  }
  after(replies, [this, replies] {
    if (std::ranges::any_of(replies, has_failed)) return start_anew();
    phase_ = phase::running;
    for (auto next = executions_.begin(); next != executions_.end();) {
      auto& [number, waiting] = *next++;
      begin(number, waiting);
    }
  });
}

object compiled_dag_driver::room() {
  std::erase_if(what_.earlier, [](const object& end) { return end->is_resolved(); });
  if (what_.earlier.size() + executions_.size() < what_.max_in_flight) return nullptr;
  if (!what_.earlier.empty()) return what_.earlier.front();
  const auto& [number, oldest] = *executions_.begin();
  // In the job's profile, waiting for room is waiting for that execution's last stage.
  if (event_log* const events = groups_.empty() ? nullptr : calls_.events()) {
    oldest.finished->made_by = groups_.back();
    events->on_alias(what_.origin.job.program, oldest.finished->id,
                     ids().of(number, static_cast<std::uint32_t>(groups_.size() - 1)));
  }
  return oldest.finished;
}

std::vector<object> compiled_dag_driver::unfinished() const {
  std::vector<object> ends = what_.earlier;
  for (const auto& [number, each] : executions_) ends.push_back(each.finished);
  return ends;
}

plan_execution compiled_dag_driver::run(std::vector<argument> inputs) {
  const std::uint64_t number = next_execution_++;
  execution& made = executions_[number] = {std::move(inputs), std::vector<object>(what_.steps.outputs.size()),
                                           objects_.create(), last_slots_.size() + 1};
  for (auto slot = what_.steps.outputs.begin(); object & output : made.outputs) {
    output = objects_.create();
    if (*slot >= what_.steps.inputs) {
      output->made_by = groups_[step_of(*slot)];
      output->is_compiled_output = true;
    }
    ++slot;
  }
  if (const deadline now = objects_.out().now(); now >= next_timed_) {
    next_timed_ = now + timing_interval;
    made.timings = objects_.create();
    made.timed.resize(what_.steps.steps.size());
    made.missing += made.timed.size();
  }
  plan_execution started{made.outputs, made.timings};
  if (phase_ == phase::running) begin(number, made);
  if (phase_ == phase::absent) locate();
  if (phase_ == phase::plain && executions_.contains(number))
    run_plainly(number, executions_.extract(number).mapped(), no_step_settled);
  return started;
}

void compiled_dag_driver::begin(std::uint64_t number, execution& next) {
  const auto send = [this, number, is_timed = next.timings != nullptr](std::uint32_t slot,
                                                                       const outcome& result) {
    const auto readers = input_readers_.find(slot);
    if (readers == input_readers_.end() || phase_ != phase::running) return;
    for (const endpoint worker : readers->second) {
      send_token(objects_, worker,
                 {{objects_.out().self(), installation()}, number, slot, is_timed, result, finished_below()});
    }
  };
  next.has_begun = true;
  send(start_slot, {});
  for (std::uint32_t slot = 0; const argument& given : next.inputs) {
    if (given.awaited) {
      listen(given.awaited, std::bind_front(send, slot));
      if (event_log* const events = given.awaited->made_by != group_id{} ? calls_.events() : nullptr) {
        for (auto [each, end] = reading_slots_.equal_range(slot); each != end; ++each)
          events->on_edge(what_.origin.job.program, given.awaited->made_by, groups_[step_of(each->second)]);
      }
    } else {
      send(slot, {given.constant});
    }
    for (auto [each, end] = outputs_by_slot_.equal_range(slot++); each != end; ++each) {
      objects_.listen(given.awaited ? given.awaited : objects_.create({given.constant}),
                      [&objects = objects_, output = next.outputs[each->second]](const object& done) {
                        objects.resolve(output, done->result);
                      });
    }
  }
  if (event_log* const events = calls_.events()) record(*events, number, next);
  count(number);
}

void compiled_dag_driver::record(event_log& events, std::uint64_t number, const execution& begun) const {
  const endpoint job = what_.origin.job.program;
  const std::int64_t now_ns = wall_clock_ns();
  for (auto sources = sources_.begin(); const step& each : what_.steps.steps)
    events.on_stage_submitted(job, key_of(each.what, each.label, what_.origin.parent.group), *sources++,
                              now_ns);
  for (const auto& [slot, index] : outputs_by_slot_) {
    if (slot >= what_.steps.inputs)
      events.on_alias(job, begun.outputs[index]->id,
                      ids().of(number, static_cast<std::uint32_t>(step_of(slot))));
  }
}

void compiled_dag_driver::on(const token& arrived) {
  execution& running = executions_.at(arrived.execution);
  if (running.missing > 1) running.known.emplace(step_of(arrived.slot), arrived.result);
  for (auto [each, end] = outputs_by_slot_.equal_range(arrived.slot); each != end; ++each) {
    objects_.resolve_for(what_.origin.job.program, running.outputs[each->second], arrived.result);
  }
  count(arrived.execution);
}

void compiled_dag_driver::on(const stage_failed& message) {
  const auto found = executions_.find(message.execution);
  if (found == executions_.end()) return;
  execution& running = found->second;
  const outcome result = failed_with(message.cause);
  bool reaches_output = false;
  for (std::vector reached{message.slot}; !reached.empty();) {
    const std::uint32_t slot = reached.back();
    reached.pop_back();
    reaches_output |= outputs_by_slot_.contains(slot);
    if (!running.doomed.insert(slot).second) continue;
    for (auto [each, end] = reading_slots_.equal_range(slot); each != end; ++each)
      reached.push_back(each->second);
    for (auto [each, end] = outputs_by_slot_.equal_range(slot); each != end; ++each)
      objects_.resolve_for(what_.origin.job.program, running.outputs[each->second], result);
  }
  if (!reaches_output) objects_.unread().report(what_.origin.job.program, result.content);
}

void compiled_dag_driver::on(stage_timed message) {
  executions_.at(message.execution).timed.at(step_of(message.slot)) = std::move(message.timing);
  count(message.execution);
}

void compiled_dag_driver::count(std::uint64_t number) {
  const auto found = executions_.find(number);
  if (--found->second.missing > 0) return;
  const execution done = std::move(executions_.extract(found).mapped());
  if (done.timings) objects_.resolve(done.timings, {pack(done.timed)});
  objects_.resolve(done.finished, {});
}

std::uint64_t compiled_dag_driver::finished_below() const {
  return executions_.empty() ? next_execution_ : executions_.begin()->first;
}

void compiled_dag_driver::tell_finished() {
  if (phase_ != phase::running || std::exchange(told_finished_below_, finished_below()) == finished_below())
    return;
  for (const auto& [worker, step] : first_steps_)
    objects_.send(worker, executions_finished{installation(), finished_below()});
}

failure compiled_dag_driver::failure_at(std::size_t step, failure cause) const {
  const std::vector<std::string>& names = what_.stage_names[step];
  cause.stage = names.size() == 1 ? names.front() : names.front() + " to " + names.back();
  return cause;
}

}  // namespace troupe::detail
