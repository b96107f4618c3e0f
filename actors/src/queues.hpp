#pragma once

#include <unordered_map>

#include "deployments/deployment_queue.hpp"
#include "supervision/actor_queue.hpp"

namespace troupe::detail {

/// A submit queue for each actor and deployment that an endpoint calls, kept up to date on its workers.
class actor_queues final : public queue_set {
public:
  explicit actor_queues(caller& owner);

  submit_queue& queue_for(const call& what, const call_origin& origin) override;
  void receive(const frame& in) override;
  void on_gone(endpoint from, const gone& death) override;
  void on_dropped(const object_id& id) override;
  void abandon(const outcome& result) override;

  void on(endpoint from, const actor_placed& message);
  void on(endpoint from, const deployment_placed& message);
  void on(endpoint from, const queues_tick& message);

private:
  /// For an actor that is dead or whose manager is lost, and which may have left its state to another.
  struct successor_search {
    outcome death;
    object answer{};
    std::chrono::milliseconds waited{};
  };

  void follow(const object_id& id);
  void start_search(const object_id& id, const outcome& death);
  void ask_for_successor(const object_id& id);
  void on_successor(const object_id& id, const outcome& answer);
  void for_each_queue(const auto& visit);

  caller& owner_;
  ticker<queues_tick> tick_;
  std::set<const actor_queue*> lasting_;
  std::unordered_map<object_id, actor_queue> actors_;  ///< By the id in the handle.
  std::map<object_id, successor_search> searches_;
  std::set<object_id> redirected_;
  std::unordered_map<object_id, deployment_queue> deployments_;
};

}  // namespace troupe::detail
