#pragma once

#include <map>

#include "calls/task_lane.hpp"

namespace troupe::detail {

struct lease_tick {};

/// Sorts tasks into lanes by what they need, and passes each lane its scheduler's messages.
class task_lanes final : public lane_set {
public:
  explicit task_lanes(caller& owner);

  lane& lane_for(const call& what, const call_origin& origin) override;
  void receive(const frame& in) override;
  void on_gone(endpoint from, const gone& death) override;
  void abandon(const outcome& result) override;

  void on(endpoint from, const lease_granted& message);
  void on(endpoint from, const lease_refused& message);
  void on(endpoint from, const lease_contended& message);
  void on(endpoint from, const lease_tick& message);

private:
  task_lane* find(const lease_key& key);

  caller& owner_;
  outbox& out_;
  std::map<std::uint64_t, task_lane> lanes_;
  std::uint64_t last_lane_ = 0;
  ticker<lease_tick> tick_;
};

}  // namespace troupe::detail
