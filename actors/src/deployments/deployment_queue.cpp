#include "deployments/deployment_queue.hpp"

#include <fmt/core.h>

#include "core/calls/caller.hpp"

namespace troupe::detail {
namespace {

using seconds = std::chrono::duration<double>;

}  // namespace

deployment_queue::deployment_queue(caller& owner, const object_id& deployment, ticker<queues_tick>& tick)
    : owner_{owner}, out_{owner.objects().out()}, id_{deployment}, tick_{tick}, replicas_{out_.self()} {}

void deployment_queue::advance(const call_ptr& call) {
  if (call->is_settled()) return;
  if (closed_) return owner_.finish(*call, *closed_);
  call->routing.ready_at = out_.now();
  news_ ? enqueue(call) : queue_.push_back(call);
}

void deployment_queue::enqueue(const call_ptr& call) {
  if (news_->outage) return owner_.finish(*call, failed_with(*news_->outage));
  const replica_limits& limits = news_->limits;
  const std::uint32_t load = limits.load_of(call->function);
  if (limits.is_exceeded(load_, load, std::max<std::size_t>(replicas_.size(), 1))) {
    ++ended_.refused;
    return owner_.finish(
        *call, failed_with({failure_kind::overloaded,
                            fmt::format("deployment {} is overloaded: max_queued ({}) calls are waiting",
                                        news_->label, limits.max_queued)}));
  }
  change_load(call->routing.load = load, call->routing.ready_at);
  queue_.push_back(call);
  if (queue_.size() == 1 || withdrawn_ > 0) feed();
}

void deployment_queue::withdraw(pending_call& call) {
  const deadline now = out_.now();
  change_load(-std::int64_t{std::exchange(call.routing.load, 0)}, now);
  ended_.add_call(now - call.routing.ready_at, true);
  if (++withdrawn_ <= queue_.size() / 2) return;
  std::erase_if(queue_, [](const call_ptr& each) { return each->is_settled(); });
  withdrawn_ = 1;
}

void deployment_queue::completed(const pending_call& call, endpoint worker, const reply_message& reply) {
  const deadline now = out_.now();
  change_load(-std::int64_t{call.routing.load}, now);
  call_phases& phases = call.result->run.phases;
  const auto at_replica =
      std::chrono::nanoseconds{reply.duration_ns} + 1us * phases.queued_us + 1us * phases.batched_us;
  phases.travel_us = in_microseconds(now - call.routing.sent_at - at_replica);
  phases.queued_us += in_microseconds(call.routing.sent_at - call.routing.ready_at);
  if (call.routing.has_started || reply.status == reply_status::finished) {
    ended_.add_call(now - call.routing.ready_at, reply.status == reply_status::failed || call.is_settled());
    replicas_.on_finished(worker, call.routing.load, std::chrono::nanoseconds{reply.duration_ns});
  } else {
    ++ended_.refused;
    replicas_.on_turned_away(worker, call.routing.load, now);
  }
  feed(worker);
}

void deployment_queue::take_back(endpoint worker, std::span<const call_ptr> calls) {
  const deadline now = out_.now();
  for (auto each = calls.rbegin(); each != calls.rend(); ++each) {
    routing_state& state = (*each)->routing;
    replicas_.on_turned_away(worker, state.load, now);
    if ((*each)->is_settled()) {
      change_load(-std::int64_t{state.load}, now);
      ended_.add_call(now - state.ready_at, true);
      continue;
    }
    state.times_returned = std::min(state.times_returned + 1, UINT8_MAX);
    queue_.push_front(*each);
  }
  if (closed_) return fail_queued(*closed_);
  if (news_->outage) return fail_queued(failed_with(*news_->outage));
  feed();
}

failure deployment_queue::death_of(const pending_call& call, endpoint worker, const gone& death) const {
  if (closed_) return failure_in(closed_->content);
  return {failure_kind::actor_died, fmt::format("a replica of {} died before {} finished: worker {} {}",
                                                news_->label, call.label, to_string(worker), death.reason)};
}

void deployment_queue::add_blockers(const pending_call&, std::vector<wait_point>& points,
                                    std::vector<object>&) const {
  if (!news_ || replicas_.size() == 0 || std::ssize(news_->replicas) < news_->wanted)
    points.push_back({wait_kind::actor, manager_of(id_), id_});
  if (!news_) return;
  for (const endpoint worker : news_->replicas) points.push_back({wait_kind::worker, worker});
}

void deployment_queue::on_placed(const deployment_placed& news) {
  if (news.death) return close(failed_with(*news.death));
  const bool is_first = !std::exchange(news_, news);
  const std::vector<endpoint> newcomers = replicas_.replace(news.replicas, news.limits);
  for (const endpoint worker : newcomers) owner_.objects().watch(worker);
  if (is_first) {
    for (const call_ptr& call : std::exchange(queue_, {})) {
      if (!call->is_settled()) enqueue(call);
    }
  }
  if (news.outage) return fail_queued(failed_with(*news.outage));
  for (const endpoint worker : newcomers) feed(worker);
  feed();
}

void deployment_queue::on_tick() {
  if (!is_reporting_) return;
  const deadline now = out_.now();
  report(now);
  for (const endpoint worker : replicas_.stalled(now)) out_.send(worker, calls_reclaimed{});
}

void deployment_queue::close(const outcome& result) {
  if (closed_) return;
  closed_ = result;
  if (load_ > 0) owner_.finish_sent(*this, result);
  fail_queued(result);
}

void deployment_queue::fail_queued(const outcome& result) {
  for (const call_ptr& call : std::exchange(queue_, {})) {
    change_load(-std::int64_t{std::exchange(call->routing.load, 0)}, out_.now());
    owner_.finish(*call, result);
  }
}

void deployment_queue::feed(endpoint freed) {
  for (; !queue_.empty(); queue_.pop_front()) {
    pending_call& next = *queue_.front();
    if (next.is_settled()) continue;
    const auto choice = replicas_.pick(next, freed, load_changed_at_);
    if (!choice) break;
    // Whatever made room for the call has just set `load_changed_at_`, which saves reading the clock.
    next.routing.sent_at = std::max(next.routing.ready_at, load_changed_at_);
    const bool is_foreign = next.origin.job.program != news_->job;
    owner_.send(std::move(queue_.front()), choice->worker, is_foreign, choice->entry);
  }
  if (queue_.empty()) withdrawn_ = 0;
  if (!queue_.empty() && replicas_.size() == 0 && !has_reported_stranding_) report(out_.now());
}

void deployment_queue::change_load(std::int64_t change, deadline now) {
  if (!std::exchange(is_reporting_, true)) {
    reported_at_ = load_changed_at_ = now;
    tick_.arm();
  }
  if (now > load_changed_at_)
    load_seconds_ += static_cast<double>(load_) * seconds{now - std::exchange(load_changed_at_, now)}.count();
  load_ += change;
}

void deployment_queue::report(deadline now) {
  change_load(0, now);
  const double elapsed = seconds{now - std::exchange(reported_at_, now)}.count();
  const double mean = elapsed > 0 ? std::exchange(load_seconds_, 0) / elapsed : 0;
  has_reported_stranding_ = load_ > 0 && !queue_.empty() && replicas_.size() == 0;
  is_reporting_ = load_ > 0 || mean > 0;
  if (is_reporting_) tick_.arm();
  out_.send(manager_of(id_), load_reported{id_, out_.self(), mean / (news_ ? news_->limits.max_batch : 1),
                                           has_reported_stranding_, std::exchange(ended_, {})});
}

}  // namespace troupe::detail
