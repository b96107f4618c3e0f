#pragma once

#include <unordered_map>

#include "actor_lane.hpp"

namespace troupe::detail {

/// Keeps a lane for each actor that an endpoint has called and still holds, and follows where it is.
class actor_lanes final : public lane_set {
public:
  explicit actor_lanes(caller& owner) : owner_{owner} {}

  lane& lane_for(const call& what, const call_origin& origin) override;
  void receive(const frame& in) override;
  void on_gone(endpoint from, const gone& death) override;
  void on_dropped(const object_id& id) override;
  void abandon(const outcome& result) override;

  void on(endpoint from, const actor_placed& message);

private:
  caller& owner_;
  std::unordered_map<object_id, actor_lane> lanes_;
};

}  // namespace troupe::detail
