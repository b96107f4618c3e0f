#include "calls/task_queue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "calls/task_queues.hpp"

#include "core/calls/caller.hpp"

namespace troupe::detail {
namespace {

/// Stays below the 2 ms after which a worker returns its queued tasks.
constexpr std::int64_t work_in_flight_ns = 1'500'000;
constexpr std::size_t window_max = 512;
constexpr std::size_t requests_min = 4;
constexpr std::size_t requests_max = 32;
/// A busy submit queue keeps a lease that others wait for through this many ticks.
constexpr int turn_ticks = 2;
/// A worker can be killed while starting, so failed starts are retried like crashes, within these bounds.
constexpr int failed_starts_min = 2;
constexpr int failed_starts_max = 10;
constexpr int backoff_ticks = 40;
constexpr int backoff_ticks_max = 1200;
/// Fetching smaller arguments takes no longer than getting a lease on another node.
constexpr std::uint64_t local_bytes_min = std::uint64_t{1} << 20;

std::optional<node_id> home_of_arguments(const pending_call& call) {
  std::map<node_id, std::uint64_t> bytes;
  for (const argument& each : call.arguments) {
    if (const value& content = value_of(each); content.blob)
      bytes[content.blob->id.creator.node] += content.size;
  }
  const auto most = std::ranges::max_element(bytes, {}, [](const auto& each) { return each.second; });
  return most != bytes.end() && most->second >= local_bytes_min ? std::optional{most->first} : std::nullopt;
}

}  // namespace

task_queue::task_queue(caller& owner, task_queues& siblings, lease_wanted pattern, object group)
    : owner_{owner},
      siblings_{siblings},
      out_{owner.objects().out()},
      pattern_{std::move(pattern)},
      group_{std::move(group)},
      one_call_per_lease_{pattern_.needs.spread || pattern_.needs.resources.contains(gpu_resource)} {
  // A suspended task gives up its resources, and shares the fate of the tasks that its worker runs meanwhile.
  lets_suspend = pattern_.is_retriable && pattern_.needs.resources.empty() && pattern_.needs.cpus <= 1;
}

bool task_queue::serves(const call& what, const call_origin& origin) const {
  return pattern_.depth == origin.depth && pattern_.job.program == origin.job.program &&
         pattern_.is_retriable == (what.tries.max_retries > 0) && pattern_.needs == what.needs;
}

void task_queue::admit(const call_ptr&) {
  ++unfinished_;
}

void task_queue::advance(const call_ptr& call) {
  const demand& needs = pattern_.needs;
  const bool may_move = needs.node.empty() && needs.near.empty() && !needs.spread;
  const auto home = may_move ? home_of_arguments(*call) : std::nullopt;
  if (home && home != out_.self().node) {
    detail::call moved{.needs = needs, .tries = {call->retries_at_first}};
    moved.needs.near = to_string(*home);
    --unfinished_;
    owner_.backlog().remove(*call);
    call->queue = &siblings_.queue_for(moved, call->origin);
    call->queue->admit(call);
    return call->queue->advance(call);
  }
  queue_.push_back(call);
  feed();
  if (!call->worker && call->result->run.generation > 0) owner_.backlog().add(*call);
}

void task_queue::on_waiting(const call_ptr& call) {
  send_ahead();
  // If its worker died, nobody would know whether an early task had started.
  if (call->worker || !pattern_.is_retriable || !queue_.empty() || owner_.is_abandoned()) return;
  lease* const idle = least_loaded();
  if (!idle || idle->in_flight > 0 || !owner_.may_send_early(*call, idle->worker)) return;
  // A chain's link does better to follow on its producer's worker.
  const auto is_made_here = [&](const argument& each) {
    return each.awaited && each.awaited->producer && each.awaited->producer->queue == this;
  };
  if (call->arguments_missing == 1 && std::ranges::any_of(call->arguments, is_made_here)) return;
  if (home_of_arguments(*call).value_or(idle->worker.node) != idle->worker.node) return;
  send(call, *idle);
}

void task_queue::completed(const pending_call& call, endpoint worker, const reply_message& reply) {
  --unfinished_;
  if (lease* const held = call.routing.has_left_lease ? nullptr : find(worker)) {
    release(*held, call, reply.duration_ns);
    // A worker that was held up has kept the call's follower, and returned the rest of the chain.
    const pending_call* const kept = call.is_settled() ? nullptr : call.result->first_consumer;
    if (held->in_flight == 1 && kept && kept->worker == worker) held->last_sent = kept;
  }
  feed();
}

void task_queue::on_suspended(const pending_call& call, endpoint worker, const reply_message& reply) {
  if (lease* const held = find(worker)) {
    held->has_suspended_tasks = true;
    release(*held, call, reply.duration_ns);
  }
  feed();
}

void task_queue::release(lease& held, const pending_call& call, std::int64_t duration_ns) {
  --held.in_flight;
  if (held.last_sent == &call) held.last_sent = nullptr;
  const auto fitting = static_cast<std::size_t>(work_in_flight_ns / std::max<std::int64_t>(duration_ns, 1));
  held.window = std::clamp<std::size_t>(fitting, 1, std::min(2 * held.window, window_max));
}

void task_queue::take_back(endpoint worker, std::span<const call_ptr> calls) {
  if (lease* const held = find(worker)) {
    held->in_flight -=
        std::ranges::count(calls, false, [](const call_ptr& each) { return each->routing.has_left_lease; });
    held->window = 1;
    held->last_sent = nullptr;
  }
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    const bool was_sent_ahead = std::exchange((*call)->is_sent_ahead, false);
    if (!(*call)->is_ready() && !(*call)->is_settled()) continue;
    // Only now is it known where the arguments of a call that was sent ahead lie.
    was_sent_ahead && !(*call)->is_settled() ? advance(*call) : queue_.push_front(*call);
  }
  feed();
}

failure task_queue::death_of(const pending_call& call, endpoint worker, const gone& death) const {
  const int attempts = call.result->run.attempts;
  return {failure_kind::worker_died, fmt::format("{} did not finish{}: worker {} {}", call.label,
                                                 attempts > 1 ? fmt::format(" in {} attempts", attempts) : "",
                                                 to_string(worker), death.reason)};
}

void task_queue::describe(call& what) const {
  what.needs = pattern_.needs;
  what.group = group_;
}

void task_queue::add_blockers(const pending_call&, std::vector<wait_point>& points,
                              std::vector<object>&) const {
  points.push_back({wait_kind::room, out_.local(port::scheduler), {}, pattern_.needs});
}

void task_queue::on_granted(const lease_granted& message) {
  failed_starts_ = 0;
  // A withdrawn request stopped counting against its job's limit, so others may have had its share.
  if (std::erase(requests_, message.key) == 0) return give_back({message.worker});
  owner_.objects().watch(message.worker);
  leases_.push_back({message.worker});
  feed();
}

void task_queue::on_refused(const lease_refused& message) {
  if (std::erase(requests_, message.key) == 0) return;
  if (message.cause.kind == failure_kind::worker_died && !leases_.empty()) return back_off(message.cause);
  const int retries = queue_.empty() ? 0 : queue_.front()->retries_at_first;
  const bool may_pass = message.cause.kind == failure_kind::worker_died &&
                        ++failed_starts_ <= std::clamp(retries, failed_starts_min, failed_starts_max);
  if (!may_pass) fail_queued(failed_with(message.cause));
  feed();
}

/// Stops asking for leases for a while: the node may lack room for a process, and existing workers suffice.
void task_queue::back_off(const failure& refusal) {
  backoff_left_ = backoff_ticks;
  if (std::exchange(has_told_of_backoff_, true)) return;
  out_.send(pattern_.job.program, notice{"tasks go on with fewer workers: " + refusal.message});
}

void task_queue::on_contended(endpoint worker) {
  if (lease* const held = find(worker)) held->contended = true;
  feed();
}

void task_queue::on_gone(endpoint worker, const gone& death) {
  if (std::erase_if(leases_, [&](const lease& each) { return each.worker == worker; }) == 0) return;
  // A new worker would run out of memory too, so the retry waits for an existing worker. Those may be waiting
  // for the retry, so the first back-off is short.
  if (death.reason.starts_with(killed_for_memory)) {
    if (backoff_left_ == 0)
      ticks_after_memory_kill_ =
          std::clamp(4 * ticks_after_memory_kill_, 2 * backoff_ticks, backoff_ticks_max);
    backoff_left_ = std::max(ticks_after_memory_kill_, backoff_ticks);
    withdraw_requests();
  }
  feed();
}

void task_queue::on_tick() {
  if (backoff_left_ > 0) --backoff_left_;
  give_back_if([](const lease& each) { return !each.used; });
  for (lease& each : leases_) {
    each.used = each.in_flight > 0;
    if (each.contended) ++each.ticks_contended;
  }
  if (queue_.empty()) withdraw_requests();
  feed();
  state_backlog();
}

void task_queue::state_backlog() {
  // More hosts would not help a job that has a limit.
  if (requests_.empty() || pattern_.job.max_cpus > 0) return;
  const backlog_stated now{requests_.front(), queue_.size() - std::min(queue_.size(), requests_.size())};
  const backlog_stated before = std::exchange(stated_, now);
  if (now.count != (now.key.serial == before.key.serial ? before.count : 0))
    out_.send(pattern_.job.scheduler_for(out_.self()), now);
}

void task_queue::abandon(const outcome& result) {
  fail_queued(result);
  give_back_if([](const lease&) { return true; });
}

void task_queue::fail_queued(const outcome& result) {
  ready_calls failing = std::exchange(queue_, {});
  failing.hold_producers(false);
  unfinished_ -= failing.size();
  for (; !failing.empty(); failing.pop_front()) owner_.finish(*failing.front(), result);
}

void task_queue::feed() {
  if (owner_.is_abandoned()) return;
  const bool holds_producers = owner_.backlog().holds_producers();
  for (; queue_.hold_producers(holds_producers), !queue_.empty(); queue_.pop_front()) {
    if (queue_.front()->is_settled()) {
      --unfinished_;
      continue;
    }
    lease* const held = least_loaded();
    if (!held) break;
    send(std::move(queue_.front()), *held);
  }
  send_ahead();
  // A contended lease that is idle now has no work to do, or has had its turn.
  give_back_if([](const lease& each) { return each.contended || each.spent; });
  if (!queue_.empty()) request_leases();
  if (unfinished_ == 0) withdraw_requests();
}

void task_queue::send(call_ptr call, lease& held) {
  ++held.in_flight;
  held.used = true;
  held.spent =
      one_call_per_lease_ || (pattern_.needs.calls_max > 0 && ++held.calls_sent >= pattern_.needs.calls_max);
  held.last_sent = call.get();
  owner_.send(std::move(call), held.worker);
}

// One more than the window is allowed, so that a slow link's successor is there when it ends.
void task_queue::send_ahead() {
  if (!queue_.empty() || owner_.is_abandoned()) return;
  for (lease& each : leases_) {
    while (each.last_sent && each.in_flight <= each.window && each.takes_calls()) {
      pending_call* const next = follower_of(*each.last_sent);
      if (!next || home_of_arguments(*next).value_or(each.worker.node) != each.worker.node) break;
      next->is_sent_ahead = true;
      send(next->shared_from_this(), each);
    }
  }
}

pending_call* task_queue::follower_of(const pending_call& sent) const {
  // A worker knows nothing of deadlines, and would go on from a result that its caller has given up.
  if (sent.is_settled() || sent.due != never || sent.items) return nullptr;
  pending_call* const next = sent.result->first_consumer;
  const bool can_follow = next && next->queue == this && next->arguments_missing == 1 &&
                          !next->is_sent_ahead && !next->is_settled() && !next->continued;
  return can_follow ? next : nullptr;
}

bool task_queue::lease::takes_calls() const {
  return !spent && !(last_sent && last_sent->early) && ticks_contended < turn_ticks;
}

task_queue::lease* task_queue::find(endpoint worker) {
  const auto found = std::ranges::find(leases_, worker, &lease::worker);
  return found == leases_.end() ? nullptr : &*found;
}

task_queue::lease* task_queue::least_loaded() {
  lease* best = nullptr;
  for (lease& each : leases_) {
    const bool has_room = each.in_flight < each.window && each.takes_calls();
    if (has_room && (!best || each.in_flight < best->in_flight)) best = &each;
  }
  return best;
}

void task_queue::request_leases() {
  if (backoff_left_ > 0 && !leases_.empty()) return;
  const std::size_t wanted = std::min(queue_.size(), std::clamp(leases_.size(), requests_min, requests_max));
  while (requests_.size() < wanted) {
    ++pattern_.key.serial;
    pattern_.label = queue_.front()->label;
    requests_.push_back(pattern_.key);
    out_.send(pattern_.job.scheduler_for(out_.self()), pattern_);
  }
}

void task_queue::withdraw_requests() {
  for (const lease_key& key : requests_)
    out_.send(pattern_.job.scheduler_for(out_.self()), lease_withdrawn{key});
  requests_.clear();
}

void task_queue::give_back_if(function_ref<bool(const lease&)> is_spare) {
  std::erase_if(leases_, [&](const lease& each) {
    if (each.in_flight > 0 || !is_spare(each)) return false;
    give_back(each);
    return true;
  });
}

void task_queue::give_back(const lease& held) {
  out_.send(service_at(held.worker.node, port::scheduler),
            lease_returned{held.worker, false, held.has_suspended_tasks});
}

}  // namespace troupe::detail
