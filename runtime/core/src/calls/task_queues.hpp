#pragma once

#include <map>

#include "calls/task_queue.hpp"

namespace troupe::detail {

struct lease_tick {};

/// Sorts tasks into submit queues by what they need, and passes each submit queue its scheduler's messages.
class task_queues final : public queue_set {
public:
  explicit task_queues(caller& owner);

  submit_queue& queue_for(const call& what, const call_origin& origin) override;
  void receive(const frame& in) override;
  void on_gone(endpoint from, const gone& death) override;
  void resume() override;
  void abandon(const outcome& result) override;

  void on(endpoint from, const lease_granted& message);
  void on(endpoint from, const lease_refused& message);
  void on(endpoint from, const lease_contended& message);
  void on(endpoint from, const lease_tick& message);

private:
  task_queue* find(const lease_key& key);

  caller& owner_;
  outbox& out_;
  std::map<std::uint64_t, task_queue> queues_;
  std::uint64_t last_queue_ = 0;
  ticker<lease_tick> tick_;
};

}  // namespace troupe::detail
