#pragma once

#include <set>

#include "core/objects/object_table.hpp"
#include "deployments/autoscaler.hpp"
#include "deployments/replica_set.hpp"
#include "protocol/messages/causes.hpp"

namespace troupe::detail {

/// A deployment as its controller sees it. Decides the number of replicas, and announces them to callers.
class deployment_state {
public:
  deployment_state(object_table& objects, std::uint64_t number, actor_wanted wanted);
  deployment_state(deployment_state&&) = delete;

  /// Call after every event.
  void settle();
  void on_tick();

  void on(endpoint from, const actor_followed& message);
  void on(endpoint from, const actor_killed& message);
  void on(endpoint from, const unreferenced& message);
  void on(endpoint from, const load_reported& message);
  void on(endpoint from, const deployment_scaled& message);
  void on(endpoint, const deployment_reconfigured& message) { replicas_.reconfigure(message); }
  void on(endpoint from, const deployment_capped& message);
  void on(endpoint from, const spec_wanted& message);
  void on(endpoint from, const changes_wanted& message);
  void on(endpoint from, const wait_probed& message);
  void on(endpoint from, const cause_wanted& message);
  void on(endpoint from, const gone& message);

  replica_set& replicas() { return replicas_; }
  deployment_info info() const;
  const object_id& id() const { return wanted_.id; }
  bool is_released() const { return is_unreferenced_ && replicas_.empty(); }

private:
  deployment_options& options() { return wanted_.spec.deployment->options; }
  const deployment_options& options() const { return wanted_.spec.deployment->options; }
  /// Ends the deployment if an argument of its constructor has failed.
  bool has_arguments();
  void die(const std::string& because, intent intended = {});
  int count_wanted() const;
  double load() const;

  object_table& objects_;
  outbox& out_;
  actor_wanted wanted_;  ///< `options().replicas` follows scaling.
  replica_set replicas_;
  std::set<endpoint> followers_;
  int announced_count_ = 0;
  std::uint64_t times_scaled_ = 0;
  bool is_unreferenced_ = false;

  std::map<endpoint, double> loads_;  ///< By caller.
  traffic_log traffic_;
  deadline refused_at_ = deadline::min();
  autoscaler autoscaler_;
  std::optional<int> cap_;
  deadline awake_until_{};  ///< A resting deployment stays up until then.
};

}  // namespace troupe::detail
