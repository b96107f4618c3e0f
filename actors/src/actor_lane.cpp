#include "actor_lane.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "calls/caller.hpp"

namespace troupe::detail {
namespace {

/// Bounds an actor's mailbox at this many calls for each caller.
constexpr std::size_t window = 1024;
/// Among replicas, calls wait with the caller instead, so that they are not stuck behind a slow one.
constexpr std::size_t replica_window = 32;

}  // namespace

void actor_lane::admit(const call_ptr& call) {
  queues_[call->origin.process].push_back(call);
}

void actor_lane::advance(const call_ptr& call) {
  feed(queues_[call->origin.process]);
}

void actor_lane::completed(endpoint worker, std::int64_t) {
  if (replica* const found = find(worker)) --found->in_flight;
  feed();
}

void actor_lane::take_back(endpoint worker, std::span<const call_ptr> calls) {
  if (replica* const found = find(worker)) found->in_flight -= calls.size();
  for (auto call = calls.rbegin(); call != calls.rend(); ++call)
    queues_[(*call)->origin.process].push_front(*call);
  feed();
}

failure actor_lane::death_of(const pending_call& call, endpoint worker, const gone& death) const {
  if (closed_) return failure_in(closed_->content);
  return {failure_kind::actor_died, fmt::format("actor {} died before {} finished: worker {} {}", label_,
                                                call.label, to_string(worker), death.reason)};
}

void actor_lane::add_blockers(const pending_call& call, std::vector<wait_point>& points,
                              std::vector<object>& results) const {
  const pending_call& first = *queues_.at(call.origin.process).front();
  if (!first.is_ready()) return results.push_back(first.result);
  if (replicas_.empty()) points.push_back({wait_kind::actor, actor_.at_owner(port::supervisor), actor_});
  for (const replica& each : replicas_) points.push_back({wait_kind::worker, each.worker});
}

void actor_lane::on_placed(const actor_placed& news) {
  label_ = news.label;
  job_ = news.job;
  concurrency_ = static_cast<std::size_t>(news.concurrency);
  if (news.death) return close(failed_with(*news.death));
  std::set<endpoint> listed{news.replicas.begin(), news.replicas.end()};
  std::erase_if(dead_workers_, [&](endpoint worker) { return listed.erase(worker) == 0; });
  std::erase_if(replicas_, [&](const replica& each) { return listed.erase(each.worker) == 0; });
  for (const endpoint newcomer : listed) {
    owner_.objects().watch(newcomer);
    replicas_.push_back({newcomer});
  }
  feed();
}

void actor_lane::on_gone(endpoint worker) {
  if (std::erase_if(replicas_, [&](const replica& each) { return each.worker == worker; }) > 0) {
    dead_workers_.insert(worker);
  }
}

void actor_lane::close(const outcome& result) {
  if (closed_) return;
  closed_ = result;
  // A worker that others share lives on, and might never answer.
  if (std::ranges::any_of(replicas_, &replica::in_flight)) owner_.finish_sent(*this, result);
  feed();
}

void actor_lane::feed() {
  for (auto& [origin, queue] : queues_) feed(queue);
}

void actor_lane::feed(std::list<call_ptr>& queue) {
  while (!queue.empty()) {
    const pending_call& next = *queue.front();
    const bool is_doomed = closed_ || next.is_settled();
    replica* const target = is_doomed || !next.is_ready() ? nullptr : least_loaded();
    if (!is_doomed && !target) return;

    call_ptr call = std::move(queue.front());
    queue.pop_front();
    if (target) {
      ++target->in_flight;
      const bool is_foreign = call->origin.job.program != job_;
      owner_.send(std::move(call), target->worker, is_foreign);
    } else if (closed_) {
      owner_.finish(*call, *closed_);
    }
  }
}

actor_lane::replica* actor_lane::find(endpoint worker) {
  const auto found = std::ranges::find(replicas_, worker, &replica::worker);
  return found == replicas_.end() ? nullptr : &*found;
}

actor_lane::replica* actor_lane::least_loaded() {
  replica* best = nullptr;
  // Starting further on each time makes idle replicas take turns.
  for (std::size_t i = 0; i < replicas_.size(); ++i) {
    replica& each = replicas_[(next_replica_ + i) % replicas_.size()];
    if (!best || each.in_flight < best->in_flight) best = &each;
  }
  if (!best || best->in_flight >= (replicas_.size() == 1 ? window : replica_window)) return nullptr;
  ++next_replica_;
  return best;
}

}  // namespace troupe::detail
