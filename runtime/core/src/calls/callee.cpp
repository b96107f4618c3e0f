#include "core/calls/callee.hpp"

#include <algorithm>

#include "core/calls/call_codec.hpp"
#include "core/calls/event_log.hpp"

namespace troupe::detail {
namespace {

constexpr auto cancellation_grace = 1s;
/// For a task's `finally` blocks.
constexpr auto winding_up_time = 30s;
constexpr std::int64_t quiet_work_ns_max = 2'000'000;

}  // namespace

reply_message callee::actor_has_ended() {
  return {.status = reply_status::failed,
          .result = failed_with({.kind = failure_kind::actor_died,
                                 .message = "the actor has ended",
                                 .intended = intent::ended})
                        .content};
}

std::string_view served_call::name() const {
  if (!header.title.empty()) return header.title;
  if (!header.name.empty()) return header.name;
  return header.function == no_function ? "an actor's start or end"
                                        : std::string_view{function_of(header.function).name};
}

call_parent served_call::as_parent() const {
  return header.concurrency > 0 || header.group == group_id{} ? call_parent{box->actor, box->group}
                                                              : call_parent{id(), header.group};
}

void served_call::adopt(const object& child) {
  // Sweeping only when the vector would grow keeps the cost for each child constant.
  if (children.size() == children.capacity()) {
    std::erase_if(children, [](const std::weak_ptr<future_state>& each) {
      const object held = each.lock();
      return !held || held->is_resolved();
    });
    children.reserve(2 * children.size());
  }
  children.push_back(child);
}

bool callee::receive(const frame& in, const std::vector<object>& objects) {
  if (in.kind == kind_of<call_message>) return admit(in.from, read_call(in, objects)), true;
  return dispatch<call_recalled, room_made, actor_ended, cancellation_overdue, gone, replica_limits,
                  application_named, actor_named, calls_reclaimed, batch_overdue, fencing_lease_wanted,
                  fencing_lease_renewed, forwarding_wanted, result_forwarded, early_calls_tick,
                  durability_begun, progress_kept>(*this, in, objects) &&
         in.kind != kind_of<gone>;
}

void callee::admit(endpoint from, call_message message, reply_taker taker, endpoint job) {
  served_call call{from, std::move(message.header), std::move(message.arguments), &tasks_, std::move(taker)};
  call.job = job;
  if (call.header.forwarded == 0) return admit(std::move(call));
  const object_id id = call.id();
  early_[id].call.emplace(std::move(call));
  advance_early(id);
}

void callee::admit(served_call&& call) {
  const call_header& header = call.header;
  if (header.concurrency > 0) {
    call.box = &actors_[header.actor];
    call.box->concurrency = header.concurrency;
    call.box->constructor = header.function;
    call.box->actor = header.actor;
    call.box->group = header.group;
    if (limits_) replica_ = call.box;
    latest_actor_ = call.as_parent();
  } else if (replica_) {
    return admit_to_replica(std::move(call));
  } else if (header.actor) {
    const auto found = actors_.find(header.actor);
    if (found == actors_.end() || found->second.is_closed) return answer(call, actor_has_ended());
    if (header.function == locate_function)
      return answer(call, {.result = pack(std::pair{durable_ ? endpoint{} : objects_.out().self(),
                                                    found->second.concurrency})});
    if (durable_ && answer_if_repeated(call)) return;
    call.box = &found->second;
  }
  mailbox& box = *call.box;
  box.queued.push_back(std::move(call));
  relist(box);
}

void callee::answer(served_call& call, reply_message reply) {
  reply.serial = call.header.serial;
  reply.phases.queued_us = call.phases.queued_us;
  reply.phases.batched_us = call.phases.batched_us;
  reply.forwarded_hash = call.forwarded_hash;
  load_ -= call.load;
  if (call.taker) return call.taker(reply, call.fused_stages);
  if (durable_ && call.started) {
    call.parts.push_back(std::move(reply));
    durable_->hold(call.caller, std::move(call.parts), std::move(call.state));
    return forward_result(call, {.status = reply_status::returned});
  }
  const bool may_wait = call.started && call.box == &tasks_ && !call.has_left_lease &&
                        may_reply_quietly(call.caller, reply.duration_ns);
  send_or_withhold(call.caller, reply, may_wait);
  if (call.caller.node != objects_.out().self().node) forward_result(call, reply);
}

void callee::send_or_withhold(endpoint caller, const reply_message& reply, bool may_wait) {
  if (has_fencing_lease() && withheld_.empty()) return send_reply(objects_, caller, reply, may_wait);
  withheld_.emplace_back(caller, reply);
}

bool callee::answer_if_repeated(served_call& call) {
  const std::vector<kept_reply> earlier = durable_->on_call(call.caller, call.header);
  for (const auto& [caller, serial, status, result] : earlier)
    send_or_withhold(caller, {.serial = serial, .status = status, .result = result});
  return !earlier.empty();
}

void callee::on(endpoint, const progress_kept&) {
  for (const auto& [caller, reply] : durable_->on_kept()) send_or_withhold(caller, reply);
}

// Waking the caller costs more than a short task. With two tasks still queued another reply follows soon: the
// first one's result or, if that task is slow, the return of the last. The first one's follower would stay.
bool callee::may_reply_quietly(endpoint caller, std::int64_t duration_ns) {
  quiet_work_ns_ += duration_ns;
  const std::list<served_call>& queued = tasks_.queued;
  const bool is_followed = queued.size() >= 2 && queued.back().caller == caller &&
                           (queued.size() > 2 || queued.back().header.follows == 0);
  if (is_followed && quiet_work_ns_ < quiet_work_ns_max) return true;
  quiet_work_ns_ = 0;
  return false;
}

void callee::keep_for_follower(const served_call& task, const reply_message& reply) {
  // A result with objects would keep them alive, so it is kept only for a follower that takes it at once.
  const bool has_objects = reply.result.blob || !reply.result.refs.empty();
  const bool is_wanted = !has_objects || (!tasks_.queued.empty() && tasks_.queued.front().header.follows > 0);
  const bool is_kept = reply.status == reply_status::finished && !task.cancelled && is_wanted;
  last_result_.first = is_kept ? task.id() : object_id{};
  if (is_kept) last_result_.second = reply.result;
}

void callee::supply_follower() {
  while (!tasks_.queued.empty() && tasks_.queued.front().header.follows > 0) {
    served_call& next = tasks_.queued.front();
    const auto [id, result] = std::exchange(last_result_, {});
    if (id == object_id{next.caller, std::exchange(next.header.follows, 0)}) {
      next.arguments.at(next.header.followed_position) = result;
      return;
    }
    answer(next, {.status = reply_status::returned});
    tasks_.queued.pop_front();
  }
}

void callee::relist(mailbox& box) {
  if (&box == &tasks_ && box.running == 0) supply_follower();
  const bool may_start = !box.queued.empty() && box.has_room() && (&box != replica_ || may_replica_start());
  if (std::exchange(box.is_listed, may_start) == may_start) return;
  if (may_start) {
    startable_.push_back(&box);
  } else {
    std::erase(startable_, &box);
  }
}

callee::running_call callee::start() {
  mailbox& box = *startable_.front();
  startable_.pop_front();
  box.is_listed = false;
  ++box.running;
  running_.splice(running_.end(), box.queued, box.queued.begin());
  served_call& call = running_.back();
  call.started = true;
  if (running_.size() == 1) first_group_ = call.header.group;
  if (call.header.group != first_group_) ++of_other_groups_;
  if (event_log* const events = calls_.events()) events->on_call_started();
  box.runs_one_alone = call.header.entry == entry_terms::alone;
  box.is_starting_one = box.postpones && call.header.items_allowed == 0;
  if (&box == replica_ && is_batched(call.header.function)) gather_batch(call);
  if (call.load > 0) note_waiting(call);
  relist(box);
  return std::prev(running_.end());
}

void callee::on_postponed(mailbox& box) {
  box.postpones = box.is_starting_one = true;
  relist(box);
}

void callee::on_started(mailbox& box) {
  box.is_starting_one = false;
  relist(box);
}

void callee::suspend(served_call& call, std::int64_t duration_ns) {
  call.is_suspended = true;
  if (call.box != &tasks_) return;
  send_or_withhold(call.caller, {call.header.serial, reply_status::suspended, call.started_ns, duration_ns});
  if (std::exchange(call.has_left_lease, true)) return;
  --tasks_.running;
  relist(tasks_);
}

void callee::resume(served_call& call) {
  call.is_suspended = false;
  if (call.box == &tasks_) send_or_withhold(call.caller, {call.header.serial, reply_status::resumed});
}

void callee::await_reader(served_call& call) {
  call.awaits_reader = true;
  objects_.watch(call.caller);
}

void callee::yield(served_call& call, value item) {
  call.awaits_reader = false;
  if (call.items_yielded++ < call.header.items_skipped) return;
  reply_message reply{
      .serial = call.header.serial, .status = reply_status::yielded, .result = std::move(item)};
  durable_ ? call.parts.push_back(std::move(reply)) : send_or_withhold(call.caller, reply);
}

void callee::finish_fused_stage(served_call& call, fused_stage_finished news) {
  news.serial = call.header.serial;
  call.taker ? call.fused_stages.push_back(news.figures) : objects_.send(call.caller, news);
}

void callee::finish(running_call call, reply_message reply, std::span<value> batch_results) {
  if (call->header.concurrency > 0 && call->header.group != group_id{} && calls_.events()) {
    const bool has_failed = reply.status == reply_status::failed;
    calls_.events()->on_run(event_of(*call, has_failed ? call_state::failed : call_state::succeeded),
                            {reply.result, has_failed});
  }
  if (call->recorded_ns > 0)
    calls_.events()->on_cancelled_run_ended(event_of(*call, call_state::cancelled), call->recorded_ns);
  if (call->caller) {
    for (std::size_t place = 1; served_call & other : call->batch) {
      if (!batch_results.empty()) reply.result = std::move(batch_results[place++]);
      answer(other, reply);
    }
    if (!batch_results.empty()) reply.result = std::move(batch_results.front());
    if (call->box == &tasks_ && !call->has_left_lease) keep_for_follower(*call, reply);
    answer(*call, std::move(reply));
    call->box->runs_one_alone = false;
    if (!call->has_left_lease) --call->box->running;
    relist(*call->box);
  } else {
    actors_.erase(call->header.actor);
  }
  if (call->header.group != first_group_) --of_other_groups_;
  running_.erase(call);
}

call_event callee::event_of(const served_call& call, call_state state) const {
  return {.id = call.as_parent().call,
          .group = call.header.group,
          .started_ns = call.started_ns,
          .duration_ns = wall_clock_ns() - call.started_ns,
          // A running call's thread changes its phases without the lock.
          .setup_us = state <= call_state::failed ? call.phases.setup_us : 0,
          .worker = objects_.out().self(),
          .attempts = 1,
          .state = state};
}

running_by_job callee::running_events(endpoint own_job) const {
  running_by_job found;
  for (const served_call& each : running_) {
    if (each.header.group == group_id{} || each.cancelled) continue;
    packed_list<call_event>& events = found[each.job ? each.job : own_job];
    events.push_back(event_of(each, call_state::running));
    for (const served_call& other : each.batch) {
      events.push_back(events.back());
      std::tie(events.back().id, events.back().group) = std::pair{other.id(), other.header.group};
    }
  }
  return found;
}

call_parent callee::likely_parent() const {
  if (running_.size() == 1) return running_.front().as_parent();
  if (!running_.empty() && of_other_groups_ == 0 && first_group_ != group_id{}) return {{}, first_group_};
  return actors_.size() == 1 ? latest_actor_ : call_parent{};
}

void callee::report_starts() {
  for (auto each = running_.rbegin();
       each != running_.rend() && !std::exchange(each->has_reported_start, true); ++each) {
    // Of the services, only the runner expects such a reply, and its calls have a group.
    const bool is_control_call = each->caller.is_service() && each->header.group == group_id{};
    if (each->taker || is_control_call || each->header.concurrency > 0) continue;
    // A call without a group may be another job's, whose caller has to report it as running.
    const auto report = [&](const served_call& call) {
      send_reply(objects_, call.caller, {call.header.serial, reply_status::started, each->started_ns},
                 call.header.group != group_id{});
    };
    report(*each);
    std::ranges::for_each(each->batch, report);
  }
}

void callee::return_tasks() {
  if (tasks_.running == 0) return;
  const auto may_run_elsewhere = [&](const served_call& each) {
    return each.header.follows == 0 ||
           std::ranges::count(running_, object_id{each.caller, each.header.follows}, &served_call::id) == 0;
  };
  reject_call(tasks_, may_run_elsewhere, {.status = reply_status::returned});
}

void callee::reject_call(mailbox& box, function_ref<bool(const served_call&)> is_unwanted,
                         const reply_message& reply) {
  // Collect the calls first, because answering one can admit others.
  std::list<served_call> unwanted;
  for (auto next = box.queued.begin(); next != box.queued.end();) {
    if (const auto each = next++; is_unwanted(*each)) unwanted.splice(unwanted.end(), box.queued, each);
  }
  relist(box);
  for (served_call& each : unwanted) answer(each, reply);
}

const served_call* callee::find(const object_id& id) const {
  const auto find_in = [&](const std::list<served_call>& calls) -> const served_call* {
    const auto found = std::ranges::find(calls, id, &served_call::id);
    return found == calls.end() ? nullptr : &*found;
  };
  if (const served_call* found = find_in(running_)) return found;
  if (replica_) return find_in(replica_->queued);
  // Any other mailbox with calls in it is either running one, or waiting for its turn.
  for (const mailbox* searched = nullptr; const served_call& each : running_) {
    if (std::exchange(searched, each.box) == each.box) continue;
    if (const served_call* found = find_in(each.box->queued)) return found;
  }
  for (const mailbox* each : startable_) {
    if (const served_call* found = find_in(each->queued)) return found;
  }
  return nullptr;
}

void callee::cancel(served_call& call, cancel_terms terms) {
  // The rest of a batch is still wanted.
  if (!call.batch.empty() || call.cancelled.exchange(true)) return;
  if (call.header.group != group_id{} && call.header.concurrency == 0 && calls_.events()) {
    const call_event so_far = event_of(call, call_state::cancelled);
    call.recorded_ns = so_far.run_ns();
    calls_.events()->on_run(so_far, {});
  }
  for (const std::weak_ptr<future_state>& child : std::exchange(call.children, {})) {
    if (const object result = child.lock(); result && !terms.spares_children) calls_.cancel(result, terms);
  }
  if (!call.header.actor) {
    objects_.out().remind(terms.how == stopping::at_once ? 0s : cancellation_grace,
                          cancellation_overdue{call.id()});
    if (terms.how == stopping::by_signal && interrupt) interrupt(call);
  }
  if (call.is_suspended && on_suspended_cancelled) on_suspended_cancelled(call);
}

void callee::cancel_running() {
  for (served_call& each : running_) each.cancelled.store(true);
}

void callee::on(endpoint from, const call_recalled& message) {
  if (const auto early = early_.find({from, message.serial}); early != early_.end() && early->second.call) {
    early->second.is_hopeless = true;
    return advance_early({from, message.serial});
  }
  served_call* const call = find({from, message.serial});
  if (!call) return;
  if (call->started) return cancel(*call, message.terms);
  reject_call(*call->box, [&](const served_call& each) { return &each == call; },
              {.status = reply_status::returned});
}

void callee::on(endpoint from, const room_made& message) {
  if (served_call* const call = find({from, message.serial}))
    call->header.items_allowed = message.items_allowed;
}

void callee::on(endpoint, const actor_ended& message) {
  const auto found = actors_.find(message.id);
  if (found == actors_.end() || std::exchange(found->second.is_closed, true)) return;
  mailbox& box = found->second;
  if (message.killed) {
    reject_call(
        box, [](const served_call&) { return true; }, actor_has_ended());
    for (served_call& each : running_) {
      if (each.box == &box) cancel(each);
    }
  }
  // The actor's destructor is user code, so it runs as a call, with no other call beside it.
  box.concurrency = 1;

  box.queued.push_back({.header = {.function = no_function, .actor = message.id}, .box = &box});
  relist(box);
}

void callee::on(endpoint, const cancellation_overdue& message) {
  const auto call = std::ranges::find(running_, message.call, &served_call::id);
  if (call == running_.end()) return;
  if (std::exchange(call->is_winding_up, false)) return objects_.out().remind(winding_up_time, message);
  has_stuck_call_ = true;
}

void callee::on(endpoint from, const gone&) {
  for (served_call& each : running_) {
    if (each.caller == from && each.header.items_allowed > 0) cancel(each);
  }
}

void callee::on(endpoint, actor_named message) {
  if (const auto found = actors_.find(message.id); found != actors_.end())
    found->second.actor_name = std::move(message.name);
}

void callee::on(endpoint, const fencing_lease_wanted& message) {
  if (fencing_lease_until_ == never) fencing_lease_until_ = {};
  objects_.out().send(objects_.out().local(port::membership_agent), message);
}

void callee::on(endpoint, const fencing_lease_renewed& message) {
  fencing_lease_until_ = deadline{message.until};
  if (!has_fencing_lease()) return;
  for (const auto& [caller, reply] : std::exchange(withheld_, {})) send_reply(objects_, caller, reply);
}

std::vector<std::shared_ptr<void>> callee::take_instances() {
  std::vector<std::shared_ptr<void>> instances;
  instances.reserve(actors_.size());
  for (auto& [id, box] : actors_) {
    box.is_closed = true;
    instances.push_back(std::move(box.instance));
  }
  return instances;
}

}  // namespace troupe::detail
