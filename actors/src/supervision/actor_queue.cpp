#include "supervision/actor_queue.hpp"

#include <fmt/format.h>

#include "core/calls/caller.hpp"
#include "protocol/messages/durability.hpp"

namespace troupe::detail {
namespace {

/// Bounds the calls of one caller that wait in an actor's mailbox, beyond those that it runs at once.
constexpr std::size_t window = 1024;
constexpr std::size_t light_reply_bytes_max = 1024;

}  // namespace

void actor_queue::admit(const call_ptr& call) {
  if (call->origin.process) {
    queues_[call->origin.process].push_back(call);
  } else {
    unsent_.insert(call->serial());
  }
  latest_serial_ = std::max(latest_serial_, call->serial());
}

void actor_queue::advance(const call_ptr& call) {
  call_list& queue = queues_[call->origin.process];
  if (!call->origin.process) queue.push_back(call);
  const bool has_to_wait = in_flight_ > concurrency_ || (!queue.empty() && !queue.front()->is_ready());
  if (call->result->run.generation > 0 && has_to_wait) owner_.backlog().add(*call);
  feed(queue);
}

void actor_queue::on_waiting(const call_ptr& call) {
  call_list& queue = queues_[call->origin.process];
  // If the worker died, nobody would know whether an early call had started, and so may go to the next.
  if (in_flight_ > 0 || queue.size() > 1 || !call->origin.process || closed_ || can_restart_ || !worker_ ||
      !owner_.may_send_early(*call, worker_))
    return;
  queue.pop_front();
  has_early_call_ = true;
  send(call);
}

void actor_queue::completed(const pending_call& call, endpoint, const reply_message& reply) {
  --in_flight_;
  has_early_call_ = false;
  if (is_durable) {
    unanswered_.erase(call.serial());
    in_doubt_ -= std::min<std::size_t>(in_doubt_, 1);
    has_heavy_replies_ |=
        call.items || reply.result.size > light_reply_bytes_max || !reply.result.refs.empty();
  }
  feed();
  if (in_flight_ > 0 || !std::exchange(has_heavy_replies_, false)) return;
  outbox& out = owner_.objects().out();
  out.send(manager_of(actor_), replies_received{actor_, out.self(), answered_below()});
}

// While the actor has no worker nothing feeds the queue, and a cancelled call would keep the actor alive.
void actor_queue::withdraw(pending_call& call) {
  call_list& queue = queues_[call.origin.process];
  for (; !queue.empty() && (queue.front().get() == &call || queue.front()->is_settled()) && !worker_;
       queue.pop_front())
    unsent_.erase(queue.front()->serial());
}

// Serials ascend in each queue.
std::uint64_t actor_queue::lowest_unanswered() const {
  std::uint64_t lowest = unanswered_.empty() ? UINT64_MAX : *unanswered_.begin();
  if (!unsent_.empty()) lowest = std::min(lowest, *unsent_.begin());
  for (const auto& [origin, queue] : queues_) {
    if (!queue.empty()) lowest = std::min(lowest, queue.front()->serial());
  }
  return lowest;
}

// A call that is yet to be made will have a greater serial than any. An old and a new handle of an actor that
// has come back have a queue each, but share the log of replies.
std::uint64_t actor_queue::answered_below() const {
  std::uint64_t lowest = std::min(latest_serial_ + 1, lowest_unanswered());
  if (lasting_.empty() || !is_lasting()) return lowest;
  for (const actor_queue* each : lasting_) lowest = std::min(lowest, each->lowest_unanswered());
  return lowest;
}

void actor_queue::take_back(endpoint worker, std::span<const call_ptr> calls) {
  in_flight_ -= calls.size();
  if (is_durable) {
    for (const call_ptr& each : calls) unanswered_.erase(each->serial());
    if (worker != worker_) in_doubt_ = std::max(in_doubt_, calls.size());
  }
  if (std::exchange(has_early_call_, false)) calls.front()->is_sent_ahead = false;
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    queues_[(*call)->origin.process].push_front(*call);
    if (!(*call)->origin.process) unsent_.insert((*call)->serial());
  }
  feed();
}

failure actor_queue::death_of(const pending_call& call, endpoint worker, const gone& death) const {
  if (closed_) return failure_in(closed_->content);
  return {failure_kind::actor_died, fmt::format("{} died before {} finished: worker {} {}", title_,
                                                call.label, to_string(worker), death.reason)};
}

void actor_queue::add_blockers(const pending_call& call, std::vector<wait_point>& points,
                               std::vector<object>& results) const {
  const pending_call& first = *queues_.at(call.origin.process).front();
  if (!first.is_ready()) return results.push_back(first.result);
  points.push_back(worker_ ? wait_point{wait_kind::worker, worker_}
                           : wait_point{wait_kind::actor, actor_.at_owner(supervisor_port), actor_});
}

void actor_queue::on_placed(const actor_placed& news) {
  title_ = news.title;
  job_ = news.job;
  concurrency_ = static_cast<std::size_t>(news.concurrency);
  can_restart_ = news.can_restart;
  is_durable = news.is_durable;
  if (news.keeps_state_on_disk) lasting_.insert(this);
  // A manager that has forgotten a successor's short life gives no title, and only the head knows more.
  const bool may_go_on = news.expects_successor || (is_lasting() && news.title.empty());
  if (news.death && !may_go_on) return close(failed_with(*news.death));
  worker_ = news.death || news.worker == dead_worker_ ? endpoint{} : news.worker;
  leaving_ = news.leaving;
  if (worker_) owner_.objects().watch(worker_);
  feed();
}

void actor_queue::on_gone(endpoint worker) {
  if (worker == worker_ || (worker_ && worker == manager_of(actor_)))
    dead_worker_ = std::exchange(worker_, {});
}

void actor_queue::close(const outcome& result) {
  if (closed_) return;
  closed_ = result;
  lasting_.erase(this);
  // A worker that others share lives on, and might never answer.
  if (in_flight_ > 0) owner_.finish_sent(*this, result);
  feed();
}

// News of a restart can overtake news of the death, which returns the calls that must be sent first.
bool actor_queue::can_send() const {
  return worker_ && !has_early_call_ && in_flight_ < (in_doubt_ > 0 ? 1 : window + concurrency_ - 1) &&
         (in_flight_ == 0 || sent_to_ == worker_);
}

void actor_queue::send(call_ptr call) {
  ++in_flight_;
  sent_to_ = worker_;
  const bool is_foreign = call->origin.job.program != job_;
  if (is_durable) unanswered_.insert(unanswered_.end(), call->serial());
  owner_.send(std::move(call), worker_, is_foreign, {}, is_durable ? answered_below() : 0);
}

void actor_queue::confirm_if_vacated() {
  if (leaving_ && in_flight_ == 0)
    owner_.objects().send(manager_of(actor_), worker_vacated{actor_, std::exchange(leaving_, {})});
}

void actor_queue::feed() {
  confirm_if_vacated();
  for (auto& [origin, queue] : queues_) feed(queue);
}

void actor_queue::feed(call_list& queue) {
  while (!queue.empty()) {
    const bool is_doomed = closed_ || queue.front()->is_settled();
    if (!is_doomed && !queue.front()->is_ready()) {
      // The calls behind this one may fill the backlog, while the task that it waits for is held back.
      if (in_flight_ == 0 && queue.size() > 1) owner_.backlog().on_starved(*queue.front());
      return;
    }
    if (!is_doomed && !can_send()) return;

    call_ptr call = std::move(queue.front());
    queue.pop_front();
    if (!call->origin.process) unsent_.erase(call->serial());
    if (!is_doomed) {
      send(std::move(call));
    } else if (closed_) {
      owner_.finish(*call, *closed_);
    }
  }
}

}  // namespace troupe::detail
