// What a callee does differently in a replica, whose limits hold for all its callers together.

#include <fmt/core.h>

#include "core/calls/call_codec.hpp"
#include "core/calls/callee.hpp"

namespace troupe::detail {
namespace {

/// A batch is picked from this many batches' worth of queued calls, since methods may alternate.
constexpr std::size_t batch_reach = 4;

}  // namespace

void callee::admit_to_replica(served_call call) {
  const call_header& header = call.header;
  call.box = replica_;
  if (replica_->is_closed)
    return answer(call, call.taker ? actor_has_ended() : reply_message{.status = reply_status::returned});
  if (header.function == locate_function)
    return answer(call, {.result = pack(std::pair{objects_.out().self(), replica_->concurrency})});
  if (header.entry == entry_terms::first || header.entry == entry_terms::alone) {
    replica_->queued.push_front(std::move(call));
    return relist(*replica_);
  }

  const std::uint32_t load = limits_->load_of(header.function);
  if (header.entry == entry_terms::if_room && load_ + load > limits_->capacity())
    return answer(call, {.status = reply_status::returned});
  // A compiled DAG bounds its own calls.
  if (!call.taker && limits_->is_exceeded(load_, load)) {
    const failure full{failure_kind::overloaded,
                       fmt::format("{} is overloaded: a replica has max_queued ({}) calls waiting",
                                   call.name(), limits_->max_queued)};
    return answer(call, {.status = reply_status::failed, .result = failed_with(full).content});
  }
  load_ += call.load = load;
  call.arrived = objects_.out().now();
  replica_->queued.push_back(std::move(call));
  relist(*replica_);
}

bool callee::may_replica_start() {
  const served_call& next = replica_->queued.front();
  if (next.header.entry == entry_terms::alone) return replica_->running == 0;
  if (!is_batched(next.header.function) || replica_->queued.size() >= limits_->max_batch) return true;
  const deadline now = objects_.out().now();
  gathering_since_ = std::min(gathering_since_, now);
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(next.arrived + limits_->batch_wait - now);
  if (left > 0ms && !std::exchange(awaits_batch_, true)) objects_.out().remind(left, batch_overdue{});
  return left <= 0ms;
}

void callee::gather_batch(served_call& first) {
  std::list<served_call>& queued = replica_->queued;
  // A call with separate parts cannot be batched, because both parts and batch results are yielded.
  if (first.header.items_allowed > 0) return;
  auto next = queued.begin();
  for (std::size_t reach = batch_reach * limits_->max_batch;
       reach > 0 && next != queued.end() && first.batch.size() + 1 < limits_->max_batch; --reach) {
    const auto each = next++;
    const call_header& header = each->header;
    // Compiled DAG calls batch only with each other, because they cannot be returned as other batches can.
    if (header.function == first.header.function && header.name == first.header.name &&
        header.items_allowed == 0 && !each->taker == !first.taker)
      first.batch.splice(first.batch.end(), queued, each);
  }
}

void callee::note_waiting(served_call& first) {
  const deadline now = objects_.out().now();
  const deadline free_since = std::min(now, std::exchange(gathering_since_, never));
  const auto note = [&](served_call& each) {
    const deadline turn = std::max(each.arrived, free_since);
    each.phases.queued_us = in_microseconds(turn - each.arrived);
    each.phases.batched_us = in_microseconds(now - turn);
  };
  note(first);
  std::ranges::for_each(first.batch, note);
}

bool callee::announce_start(const served_call& call) {
  const auto announce = [&](const served_call& each) {
    if (!each.taker) send_reply(objects_, each.caller, {each.header.serial, reply_status::started}, true);
  };
  if (call.load == 0) return false;
  announce(call);
  std::ranges::for_each(call.batch, announce);
  return true;
}

void callee::on(endpoint, const replica_limits& message) {
  limits_ = message;
  if (!replica_) return;
  replica_->concurrency = message.max_ongoing;
  relist(*replica_);
}

void callee::on(endpoint from, const calls_reclaimed&) {
  // If the replica has room, the queued calls are only waiting for their batch to fill.
  if (replica_->running < replica_->concurrency && !replica_->runs_one_alone) return;
  reject_call(*replica_, [&](const served_call& each) { return each.caller == from && !each.taker; },
              {.status = reply_status::returned});
}

void callee::on(endpoint, const batch_overdue&) {
  awaits_batch_ = false;
  relist(*replica_);
}

}  // namespace troupe::detail
