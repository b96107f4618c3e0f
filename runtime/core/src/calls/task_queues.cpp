#include "calls/task_queues.hpp"

#include "base/time.hpp"
#include "core/calls/caller.hpp"

namespace troupe::detail {

// An idle lease lasts for one to two ticks, so that a loop of single calls never meets the scheduler.
task_queues::task_queues(caller& owner) : owner_{owner}, out_{owner.objects().out()}, tick_{out_, 50ms} {}

submit_queue& task_queues::queue_for(const call& what, const call_origin& origin) {
  for (auto& [number, each] : queues_) {
    if (each.serves(what, origin)) return each;
  }
  tick_.arm();
  ++last_queue_;
  lease_wanted pattern{{out_.self(), last_queue_}, origin.job, what.needs, origin.depth};
  pattern.is_retriable = what.tries.max_retries > 0;
  return queues_.try_emplace(last_queue_, owner_, *this, pattern, what.group).first->second;
}

void task_queues::receive(const frame& in) {
  dispatch<lease_granted, lease_refused, lease_contended, lease_tick>(*this, in);
}

void task_queues::on(endpoint, const lease_granted& message) {
  if (task_queue* const found = find(message.key)) return found->on_granted(message);
  out_.send(service_at(message.worker.node, port::scheduler), lease_returned{message.worker});
}

void task_queues::on(endpoint, const lease_refused& message) {
  if (task_queue* const found = find(message.key)) found->on_refused(message);
}

void task_queues::on(endpoint, const lease_contended& message) {
  if (task_queue* const found = find(message.key)) found->on_contended(message.worker);
}

void task_queues::on(endpoint, const lease_tick&) {
  tick_.fired();
  for (auto& [number, each] : queues_) each.on_tick();
  std::erase_if(queues_, [](const auto& each) { return each.second.is_unused(); });
  if (!queues_.empty()) tick_.arm();
}

void task_queues::on_gone(endpoint from, const gone& death) {
  for (auto& [number, each] : queues_) each.on_gone(from, death);
}

void task_queues::resume() {
  for (auto& [number, each] : queues_) each.feed();
}

void task_queues::abandon(const outcome& result) {
  for (auto& [number, each] : queues_) each.abandon(result);
}

task_queue* task_queues::find(const lease_key& key) {
  const auto found = queues_.find(key.submit_queue);
  return found == queues_.end() ? nullptr : &found->second;
}

}  // namespace troupe::detail
