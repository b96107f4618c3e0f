#pragma once

#include <unordered_map>

#include "deployments/deployment_lane.hpp"
#include "supervision/actor_lane.hpp"

namespace troupe::detail {

/// Keeps a lane for each actor and deployment that an endpoint has called and still holds, and follows where
/// it is.
class actor_lanes final : public lane_set {
public:
  explicit actor_lanes(caller& owner);

  lane& lane_for(const call& what, const call_origin& origin) override;
  void receive(const frame& in) override;
  void on_gone(endpoint from, const gone& death) override;
  void on_dropped(const object_id& id) override;
  void abandon(const outcome& result) override;

  void on(endpoint from, const actor_placed& message);
  void on(endpoint from, const deployment_placed& message);
  void on(endpoint from, const lanes_tick& message);

private:
  void follow(const object_id& id);
  void for_each_lane(const auto& visit);

  caller& owner_;
  ticker<lanes_tick> tick_;
  std::unordered_map<object_id, actor_lane> actors_;
  std::unordered_map<object_id, deployment_lane> deployments_;
};

}  // namespace troupe::detail
