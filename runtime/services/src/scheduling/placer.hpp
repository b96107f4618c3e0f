#pragma once

#include <list>
#include <random>

#include "core/objects/object_table.hpp"
#include "protocol/messages/bundles.hpp"
#include "protocol/messages/causes.hpp"
#include "scheduling/group_state.hpp"

namespace troupe::detail {

struct placer_tick {};

/// Reserves placement groups, one at a time. It asks every node for its free resources, plans, and requests
/// all bundles at once. Unless all are granted quickly it returns them, so a new group that waits holds
/// nothing. Bundles whose node is lost or drained are placed again in the same way.
class placer final : public service {
public:
  explicit placer(outbox& out);

  void receive(const frame& in) override;
  bool is_idle() const { return groups_.empty(); }

  void on(endpoint from, group_wanted message);
  void on(endpoint from, const result_cancelled& message);
  void on(endpoint from, const unreferenced& message);
  void on(endpoint from, const group_removed& message);
  void on(endpoint from, const lease_granted& message);
  void on(endpoint from, const lease_declined& message);
  void on(endpoint from, const lease_refused& message);
  void on(endpoint from, const bundles_recalled& message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, const placer_tick& message);

  // In placer_answers.cpp.
  void on(endpoint from, const groups_wanted& message);
  void on(endpoint from, const unmet_wanted& message);
  void on(endpoint from, const bundle_queried& message);
  void on(endpoint from, const lease_withdrawn& message);
  void on(endpoint from, const wait_probed& message);
  void on(endpoint from, const cause_wanted& message);

private:
  /// A bundle's lease key consists of `number` and the bundle's index.
  struct attempt {
    std::uint64_t number = 0;
    std::uint64_t group = 0;
    group_state::plan nodes;
    std::size_t missing = 0;
  };

  void survey();
  void ask_rooms(const std::vector<member>& members);
  void plan(const std::vector<node_room>& rooms);
  void try_reserving(std::uint64_t number, group_state::plan nodes);
  void finish_attempt();
  void give_up_attempt();
  /// Applies `change` to the bundles that are reserved on the node, and queues their groups.
  void disturb(node_id node, function_ref<void(group_state::bundle&)> change);
  /// `cause` is for the groups that were never reserved.
  void end_if(function_ref<bool(const group_state&)> is_over, const failure& cause = {});
  void release(const group_state::bundle& held);
  placement_group bundles_of(std::uint64_t number, const object& reference) const;
  /// Null once its group has ended.
  const group_state::bundle* bundle_named(const std::string& name) const;

  /// Call when the group has been placed, or has ended.
  void answer_queries(std::uint64_t number);
  /// Chosen at random, and on another node if possible, since a scheduler tries all the bundles on its own.
  std::string another_bundle(const std::string& name, const demand& needs);

  outbox& out_;
  std::minstd_rand draws_;
  object_table objects_;
  std::map<std::uint64_t, group_state> groups_;
  std::uint64_t last_group_ = 0;
  /// By group: who waits to hear where a bundle is.
  std::multimap<std::uint64_t, std::pair<endpoint, bundle_queried>> queries_;
  std::list<std::uint64_t> waiting_;  ///< The groups with bundles to place, in their turn.
  bool is_surveying_ = false;
  std::optional<resource_set> growth_;  ///< As of the latest survey.
  std::optional<attempt> attempt_;
  std::uint64_t last_attempt_ = 0;
  ticker<placer_tick> tick_;
};

}  // namespace troupe::detail
