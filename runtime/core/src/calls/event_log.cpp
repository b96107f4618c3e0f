#include "core/calls/event_log.hpp"

#include <xxhash.h>

#include <boost/unordered/unordered_flat_set.hpp>

#include "core/events/series.hpp"

namespace troupe::detail {
namespace {

constexpr auto flush_period = 500ms;
constexpr std::int64_t event_bytes = sizeof(call_event);
constexpr std::int64_t bytes_at_once_max = 20'000 * event_bytes;
constexpr std::int64_t bytes_per_second = 4'000 * event_bytes;
constexpr std::int64_t failures_per_period = 20;
/// The critical path needs the long waits most, so they have an allowance of their own.
constexpr std::int64_t long_wait_ns = 10'000'000;
constexpr std::int64_t long_waits_per_period = 100;

/// Names with a number in them would otherwise crowd out the job's functions.
constexpr std::size_t span_names_max = 100;

// These bound a batch. Each costs the head a transaction, so smaller ones slow a burst of calls down.
constexpr std::size_t batch_items_max = 8192;
constexpr std::size_t batch_groups_max = 128;
constexpr std::size_t notable_max = 32;
constexpr std::size_t name_bytes_max = 200;
constexpr std::size_t message_bytes_max = 8 << 10;

/// A long message keeps its start, which says what failed, and the end of its traceback, which says where.
std::string message_for(const failure& cause) {
  std::string text = explain_with_trace(cause);
  if (text.size() > message_bytes_max)
    text.replace(message_bytes_max / 2, text.size() - message_bytes_max, " … ");
  return text;
}

std::uint64_t mixed(std::initializer_list<std::uint64_t> parts) {
  std::uint64_t hash = 0;
  for (const std::uint64_t part : parts) hash = std::rotl((hash ^ part) * 0x9E3779B97F4A7C15, 29);
  return hash;
}

/// Calls `visit(object, role)` once for each object that some group made. A value may list one twice.
void visit_refs(const value& content, link_role role, const auto& visit) {
  if (content.refs.empty()) return;
  boost::unordered_flat_set<const future_state*> seen;
  for (const object& each : content.refs) {
    if (each->made_by != group_id{} && seen.insert(each.get()).second) visit(*each, role);
  }
}

void visit_arguments(std::span<const argument> arguments, const auto& visit) {
  for (const argument& each : arguments) {
    if (each.awaited && each.awaited->made_by != group_id{}) visit(*each.awaited, link_role::argument);
    visit_refs(each.constant, link_role::nested, visit);
  }
}

void visit_inputs(const pending_call& call, const auto& visit) {
  visit_arguments(call.arguments, visit);
  if (call.actor && call.actor->made_by != group_id{}) visit(*call.actor, link_role::callee);
  if (!call.after) return;
  for (const object& each : *call.after) {
    if (each->made_by != group_id{}) visit(*each, link_role::after);
  }
}

call_state state_after(const outcome& result) {
  if (!result.failed) return call_state::succeeded;
  const failure cause = failure_in(result.content);
  if (cause.intended == intent::ended_with_job) return call_state::interrupted;
  return cause.kind == failure_kind::cancelled ? call_state::cancelled : call_state::failed;
}

}  // namespace

group_id group_key::id() const {
  return within(group_of(kind, name.substr(0, name_bytes_max), site.text(), scope.c_str()), parent);
}

group_key key_of(const call& what, std::string_view label, group_id parent) {
  return {what.actor ? event_kind::method : event_kind::task,
          what.title.empty() ? label : what.title.c_str(),
          what.site,
          what.scope,
          parent,
          what.actor ? 0 : what.needs.cpus};
}

event_log::event_log(outbox& out)
    : out_{out},
      tick_{out, flush_period},
      bytes_allowed_{bytes_at_once_max},
      failures_allowed_{failures_per_period},
      long_waits_allowed_{long_waits_per_period},
      refilled_at_{out.now()} {}

open_batch& event_log::batch_for(endpoint job) {
  tick_.arm();
  const auto [found, is_new] = open_.try_emplace(job);
  if (is_new) {
    found->second.message = {job, out_.self()};
    refill();
  }
  return found->second;
}

// A group's id is a hash of texts, which is too slow for each call. Addresses stand for the texts here.
open_group& event_log::group_for(endpoint job, const group_key& key) {
  const call_identity identity{key.site.identity(), key.scope.c_str(), key.parent, job, key.kind};
  if (latest_group_ && identity == latest_call_ && latest_group_->totals.name == key.name)
    return touch(*latest_group_);
  std::unique_ptr<open_group>& group =
      groups_[mixed({job.packed(), XXH3_64bits(key.name.data(), key.name.size()), key.site.identity(),
                     reinterpret_cast<std::uintptr_t>(key.scope.c_str()),
                     static_cast<std::uint64_t>(key.parent), static_cast<std::uint64_t>(key.kind)})];
  if (!group) {
    group = std::make_unique<open_group>(
        open_group{job,
                   key.parent,
                   {key.id(), key.kind, std::string{key.name.substr(0, name_bytes_max)}, key.site.text(),
                    key.scope.c_str(), key.cpus}});
  }
  // Waits come between a loop's calls, and have a shortcut of their own.
  if (key.kind != event_kind::wait) {
    latest_group_ = group.get();
    latest_call_ = identity;
  }
  return touch(*group);
}

open_group& event_log::group_for(endpoint job, group_id id) {
  std::unique_ptr<open_group>& group = groups_[mixed({job.packed(), static_cast<std::uint64_t>(id)})];
  if (!group) group = std::make_unique<open_group>(open_group{job, {}, {id}});
  return touch(*group);
}

open_group& event_log::add_to_batch(open_group& group) {
  open_batch& open = batch_for(group.job);
  if (open.is_full) send(open);
  group.batch = &open;
  open.groups.push_back(&group);
  note_size(open);
  return group;
}

void event_log::count_submission(open_group& group, std::int64_t at_ns) {
  if (group.totals.submitted++ == 0) group.totals.first_ns = at_ns;
}

bool event_log::keep(open_group& group, const call_event& event, bool is_wanted) {
  packed_list<call_event>& notable = group.totals.notable;
  if (event.work_ns() > group.notable_from_ns || event.state == call_state::failed) {
    notable.push_back(event);
    if (notable.size() == notable_max) group.notable_from_ns = group.totals.trim_notable();
  }
  group.latest = event;
  if (bytes_allowed_ <= 0 && !is_wanted) return false;
  bytes_allowed_ = std::max<std::int64_t>(bytes_allowed_ - event_bytes, 0);
  event_list& kept = group.batch->message.kept;
  kept.events.push_back(event);
  note_size(*group.batch);
  if (event.submitted_ns > 0 && is_timeline_kind(group.totals.kind)) ++kept.listed;
  return true;
}

void event_log::add_link(open_batch& open, const call_link& link) {
  if (bytes_allowed_ <= 0) return;
  bytes_allowed_ -= static_cast<std::int64_t>(sizeof link);
  open.message.kept.links.push_back(link);
  note_size(open);
}

bool event_log::count_end(open_group& group, const call_event& call, const outcome& result) {
  using enum call_state;
  group_totals& totals = group.totals;
  ++(call.state == succeeded ? totals.succeeded
     : call.state == failed  ? totals.failed
     : call.state == not_run ? totals.not_run
                             : totals.cancelled);
  totals.add_run(call);
  const bool is_reported = call.state == failed && (failures_allowed_-- > 0 || totals.failed == 1);
  if (is_reported) {
    group.batch->message.failures.push_back({call.id, totals.name, totals.site, call.worker, wall_clock_ns(),
                                             static_cast<int>(call.attempts),
                                             message_for(failure_in(result.content)), totals.id});
  }
  return keep(group, call, is_reported);
}

void event_log::on_submitted(pending_call& call, const group_key& key) {
  open_group& group = group_for(call.origin.job.program, key);
  ++group.unfinished;
  call.group = &group;
  call.result->made_by = group.totals.id;
  call.result->run.ready_ns = call.submitted_ns = wall_clock_ns();
  count_submission(group, call.submitted_ns);
  visit_inputs(call, [&](const future_state& input, link_role role) {
    ++group.totals.edge_from(input.made_by, role).count;
  });
}

void event_log::on_started_in_other_job(const pending_call& call) {
  const endpoint job = call.origin.job.program;
  if (job == out_.self()) own_job_ = job;
  if (job != own_job_) return;
  in_other_jobs_.emplace(call.serial(), &call);
  tick_.arm();
}

void event_log::on_ended(const pending_call& call, const outcome& result, const object_id& id) {
  --call.group->unfinished;
  if (!in_other_jobs_.empty()) in_other_jobs_.erase(call.serial());
  const call_state state = state_after(result);
  // Such a call stays unfinished in the totals. A program outlives only other jobs' actors, which is a
  // failure.
  if (is_closed_ || (state == call_state::interrupted && call.origin.job.program != out_.self())) return;
  open_group& group = touch(*call.group);
  const run_record& run = call.result->run;
  const call_state end = state == call_state::interrupted ? call_state::failed : state;
  const bool is_kept = count_end(
      group,
      {.id = id,
       .parent = call.origin.parent.call,
       .last_input = call.last_input,
       .group = group.totals.id,
       .last_input_group = call.last_input_group,
       .submitted_ns = call.submitted_ns,
       .ready_ns = run.ready_ns,
       .started_ns = run.started_ns,
       .duration_ns = run.started_ns > 0 ? run.duration_ns : wall_clock_ns() - call.submitted_ns,
       .retried_ns = run.retried_ns,
       .waited_ns = run.phases.waited_ns,
       .fetch_us = run.phases.fetch_us,
       .setup_us = run.phases.setup_us,
       .worker = run.attempts > 0 ? endpoint{run.node, run.worker_index} : call.worker,
       .result_bytes = result.failed ? 0 : result.content.size + (call.items ? call.items->bytes : 0),
       .attempts = static_cast<std::uint32_t>(run.attempts),
       .state = end == call_state::failed && call.result->has_failed_input ? call_state::not_run : end},
      result);

  const auto link = [&](const future_state& input, link_role role) {
    if (is_kept) add_link(*group.batch, {input.id, id, input.made_by, role});
  };
  if (is_kept) visit_inputs(call, link);
  for (const auto& [constant, input] : call.arguments) {
    if (input && input->made_by != group_id{} && input->is_resolved() && !input->result.failed)
      group.totals.edge_from(input->made_by, link_role::argument).bytes += input->result.content.size;
  }
  visit_refs(result.content, link_role::returned, [&](const future_state& inner, link_role role) {
    ++group.totals.edge_from(inner.made_by, role).count;
    link(inner, role);
  });
}

void event_log::on_alias(endpoint job, const object_id& other, const object_id& call) {
  open_batch& open = batch_for(job);
  if (open.is_full) send(open);
  add_link(open, {other, call, {}, link_role::alias});
}

group_id event_log::on_made(endpoint job, const group_key& key, const future_state& made,
                            const object_id& parent, std::span<const argument> arguments,
                            bool awaits_constructor) {
  open_group& group = group_for(job, key);
  const std::int64_t now_ns = wall_clock_ns();
  count_submission(group, now_ns);
  call_event event{
      .id = made.id, .parent = parent, .group = group.totals.id, .submitted_ns = now_ns, .ready_ns = now_ns};
  if (key.kind == event_kind::put) {
    event.started_ns = now_ns;
    event.worker = out_.self();
    event.result_bytes = made.result.content.size;
  }
  if (awaits_constructor) event.state = call_state::waiting;
  const bool is_kept = awaits_constructor ? keep(group, event) : count_end(group, event, {});
  const auto link = [&](const future_state& input, link_role role) {
    ++group.totals.edge_from(input.made_by, role).count;
    if (is_kept) add_link(*group.batch, {input.id, made.id, input.made_by, role});
  };
  visit_arguments(arguments, link);
  visit_refs(made.result.content, link_role::nested, link);
  return group.totals.id;
}

void event_log::on_span(endpoint job, std::string_view name, std::int64_t started_ns,
                        std::int64_t duration_ns) {
  name = name.substr(0, name_bytes_max);
  if (span_names_.size() < span_names_max) span_names_.emplace(name);
  open_group& group = group_for(job, {event_kind::span, span_names_.contains(name) ? name : "(other spans)"});
  count_submission(group, started_ns);
  count_end(group,
            {.group = group.totals.id,
             .submitted_ns = started_ns,
             .started_ns = started_ns,
             .duration_ns = duration_ns,
             .worker = out_.self()},
            {});
}

std::int64_t event_log::on_waited(endpoint job, const call_parent& waiter, const future_state* last,
                                  std::int64_t started_ns) {
  const std::int64_t now_ns = wall_clock_ns();
  // The program's threads and coroutines may wait at once, and each moment is to count once.
  if (!out_.self().is_worker())
    started_ns = std::max(started_ns, std::min(std::exchange(program_waited_until_ns_, now_ns), now_ns));
  const std::int64_t duration_ns = now_ns - started_ns;
  // The program's waits have a group of their own, whose totals stand in for those that are dropped.
  if (!latest_waits_ || latest_waits_->job != job)
    latest_waits_ = &group_for(job, {event_kind::wait, out_.self().is_worker() ? "calls" : "the program"});
  open_group& group = touch(*latest_waits_);
  group.totals.waited_ns += duration_ns;
  keep(group,
       {.parent = waiter.call,
        .last_input = last ? last->id : object_id{},
        .group = group.totals.id,
        .last_input_group = last ? last->made_by : group_id{},
        .started_ns = started_ns,
        .duration_ns = duration_ns,
        .worker = out_.self()},
       duration_ns >= long_wait_ns && long_waits_allowed_-- > 0);
  return duration_ns;
}

void event_log::on_metrics_changed(endpoint job) {
  batch_for(job).has_metrics = true;
}

void event_log::on_worker_started(endpoint job, std::int64_t launched_ns,
                                  std::function<running_by_job()> list) {
  own_job_ = job;
  list_running_ = std::move(list);
  open_group& group = group_for(job, {event_kind::worker_start, "workers"});
  keep(group, {.group = group.totals.id,
               .started_ns = launched_ns,
               .duration_ns = wall_clock_ns() - launched_ns,
               .worker = out_.self()});
}

void event_log::on_run(const call_event& run, const outcome& result) {
  open_group& group = group_for(own_job_, run.group);
  if (run.state != call_state::cancelled) return void(count_end(group, run, result));
  // Its caller has counted it.
  group.totals.add_run(run);
  keep(group, run);
}

void event_log::on_cancelled_run_ended(const call_event& run, std::int64_t recorded_ns) {
  open_group& group = group_for(own_job_, run.group);
  group.totals.run_ns += run.run_ns() - recorded_ns;
  keep(group, run);
}

void event_log::on_stage_submitted(endpoint job, const group_key& key, std::span<const stage_source> sources,
                                   std::int64_t at_ns) {
  open_group& group = group_for(job, key);
  count_submission(group, at_ns);
  for (const stage_source& each : sources) ++group.totals.edge_from(each.group, each.role).count;
}

void event_log::on_stage(endpoint job, const group_key& key, call_event call,
                         std::span<const call_link> links, const outcome& result) {
  open_group& group = group_for(job, key);
  call.group = group.totals.id;
  if (!count_end(group, call, result)) return;
  for (const call_link& each : links) add_link(*group.batch, each);
}

void event_log::on_edge(endpoint job, group_id from, group_id to) {
  ++group_for(job, to).totals.edge_from(from, link_role::argument).count;
}

std::map<endpoint, worker_activity> event_log::activities() {
  std::map<endpoint, worker_activity> now;
  if (list_running_) {
    for (auto& [job, running] : list_running_()) now[job].running = std::move(running);
  }
  for (const auto& [serial, call] : in_other_jobs_) {
    // It may be waiting for another attempt.
    if (!call->worker || call->routing.started_ns == 0) continue;
    now[own_job_].running.push_back({.id = call->result->id,
                                     .group = call->result->made_by,
                                     .started_ns = call->routing.started_ns,
                                     .duration_ns = wall_clock_ns() - call->routing.started_ns,
                                     .worker = call->worker,
                                     .attempts = 1,
                                     .state = call_state::running});
  }
  // The end of these calls must be reported too.
  if (!now.empty()) tick_.arm();
  for (const auto& [hash, each] : groups_) {
    // A program's calls end with its job.
    if (each->unfinished > 0 && each->job == own_job_ && out_.self().is_worker())
      now[own_job_].unfinished[each->totals.id] += each->unfinished;
  }
  return now;
}

void event_log::add_activities() {
  // The calls that were running stay on record as those that the job's end interrupted.
  if (is_closed_ && !out_.self().is_worker()) return;
  std::map<endpoint, worker_activity> now = activities();
  for (const auto& [job, before] : reported_) now.try_emplace(job);
  for (auto& [job, activity] : now) {
    worker_activity& before = reported_[job];
    if (activity.unfinished != before.unfinished ||
        !std::ranges::equal(activity.running, before.running, {}, &call_event::id, &call_event::id))
      open_.try_emplace(job, open_batch{{job, out_.self()}}).first->second.message.activity = activity;
    before = std::move(activity);
  }
  std::erase_if(reported_, [](const auto& each) { return each.second.empty(); });
}

void event_log::note_size(open_batch& open) {
  const event_list& kept = open.message.kept;
  open.is_full =
      kept.events.size() + kept.links.size() >= batch_items_max || open.groups.size() >= batch_groups_max;
}

void event_log::send(open_batch& open) {
  // A full batch leaves before the next flush, and its totals must agree with the activity.
  if (open.is_full) add_activities();
  open.is_full = false;
  event_batch& batch = open.message;
  for (open_group* const group : std::exchange(open.groups, {})) {
    group_totals& totals = group->totals;
    if (group->parent != group_id{} && totals.submitted > 0)
      totals.edge_from(group->parent, link_role::started).count += totals.submitted;
    // It is there already if it is among the slowest so far, or has failed.
    if (const auto& last = group->latest;
        last && std::ranges::none_of(totals.notable, [&](const call_event& each) {
          return each.id == last->id && each.ended_ns() == last->ended_ns();
        }))
      totals.notable.push_back(*last);
    totals.trim_notable();
    const group_totals& sent = batch.groups.emplace_back(std::move(totals));
    *group = {group->job,
              group->parent,
              {sent.id, sent.kind, sent.name, sent.site, sent.scope, sent.cpus},
              group->unfinished};
  }
  if (std::exchange(open.has_metrics, false)) batch.metrics = take_metric_changes();
  if (!batch.groups.empty() || !batch.kept.empty() || !batch.metrics.empty() || batch.activity ||
      batch.receipt)
    out_.send(out_.local(port::launcher), batch);
  // The next batch reuses the events' memory.
  event_list emptied{std::move(batch.kept.events)};
  emptied.events.clear();
  batch = {batch.job, batch.source, {}, std::move(emptied)};
}

void event_log::flush() {
  add_activities();
  for (auto& [job, open] : open_) send(open);
  open_.clear();
  latest_group_ = latest_waits_ = nullptr;
  boost::unordered::erase_if(groups_, [](const auto& each) { return each.second->unfinished == 0; });
}

void event_log::on(endpoint, const events_due&) {
  tick_.fired();
  flush();
}

void event_log::on(endpoint, const flush_wanted& message) {
  batch_for(message.job).message.receipt = message.reply;
  flush();
}

void event_log::refill() {
  const deadline now = out_.now();
  const std::int64_t earned = (now - std::exchange(refilled_at_, now)) / 1ms * bytes_per_second / 1000;
  bytes_allowed_ = std::min(bytes_allowed_ + earned, bytes_at_once_max);
  failures_allowed_ = failures_per_period;
  long_waits_allowed_ = long_waits_per_period;
}

}  // namespace troupe::detail
