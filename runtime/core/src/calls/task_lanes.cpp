#include "calls/task_lanes.hpp"

#include "base/time.hpp"
#include "core/calls/caller.hpp"

namespace troupe::detail {

// An idle lease lasts for one to two ticks, so that a loop of single calls never meets the scheduler.
task_lanes::task_lanes(caller& owner) : owner_{owner}, out_{owner.objects().out()}, tick_{out_, 50ms} {}

lane& task_lanes::lane_for(const call& what, const call_origin& origin) {
  for (auto& [number, each] : lanes_) {
    if (each.serves(what, origin)) return each;
  }
  tick_.arm();
  ++last_lane_;
  lease_wanted pattern{{out_.self(), last_lane_}, origin.job, what.needs, origin.depth};
  pattern.is_retriable = what.tries.max_retries > 0;
  return lanes_.try_emplace(last_lane_, owner_, *this, pattern, what.group).first->second;
}

void task_lanes::receive(const frame& in) {
  dispatch<lease_granted, lease_refused, lease_contended, lease_tick>(*this, in);
}

void task_lanes::on(endpoint, const lease_granted& message) {
  if (task_lane* const found = find(message.key)) return found->on_granted(message);
  out_.send(service_at(message.worker.node, port::scheduler), lease_returned{message.worker});
}

void task_lanes::on(endpoint, const lease_refused& message) {
  if (task_lane* const found = find(message.key)) found->on_refused(message);
}

void task_lanes::on(endpoint, const lease_contended& message) {
  if (task_lane* const found = find(message.key)) found->on_contended(message.worker);
}

void task_lanes::on(endpoint, const lease_tick&) {
  tick_.fired();
  for (auto& [number, each] : lanes_) each.on_tick();
  std::erase_if(lanes_, [](const auto& each) { return each.second.is_unused(); });
  if (!lanes_.empty()) tick_.arm();
}

void task_lanes::on_gone(endpoint from, const gone& death) {
  for (auto& [number, each] : lanes_) each.on_gone(from, death);
}

void task_lanes::abandon(const outcome& result) {
  for (auto& [number, each] : lanes_) each.abandon(result);
}

task_lane* task_lanes::find(const lease_key& key) {
  const auto found = lanes_.find(key.lane);
  return found == lanes_.end() ? nullptr : &found->second;
}

}  // namespace troupe::detail
