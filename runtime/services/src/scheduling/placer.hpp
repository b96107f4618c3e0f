#pragma once

#include <list>

#include "core/objects/object_table.hpp"
#include "protocol/messages/scheduling.hpp"
#include "scheduling/group_plan.hpp"

namespace troupe::detail {

struct placer_tick {};

/// Reserves placement groups, one at a time. It asks every node for its free resources, plans, and requests
/// all bundles at once. Unless all are granted quickly it returns them, so a waiting group holds nothing.
class placer final : public service {
public:
  explicit placer(outbox& out);

  void receive(const frame& in) override;
  bool is_idle() const { return waiting_.empty() && reserved_.empty(); }

  void on(endpoint from, group_wanted message);
  void on(endpoint from, const result_cancelled& message);
  void on(endpoint from, const unreferenced& message);
  void on(endpoint from, const lease_granted& message);
  void on(endpoint from, const lease_declined& message);
  void on(endpoint from, const lease_refused& message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, const placer_tick& message);

private:
  /// A bundle's lease key consists of `number` and the bundle's index.
  struct reservation {
    std::uint64_t number = 0;
    std::vector<node_id> nodes;
  };

  struct attempt {
    reservation bundles;
    object_id reply;
    job_terms job;
    std::size_t missing = 0;
  };

  void survey();
  void ask_rooms(const std::vector<member>& members);
  void plan(const std::vector<node_room>& rooms);
  void try_reserving(const group_wanted& wanted, std::vector<node_id> nodes);
  void finish_attempt();
  void give_up_attempt();
  void refuse_waiting_if(function_ref<bool(const group_wanted&)> is_over, const failure& cause);
  void release(const reservation& bundles);
  std::string name_of(std::uint64_t number, std::size_t index) const;

  outbox& out_;
  object_table objects_;
  std::list<group_wanted> waiting_;  ///< Oldest first.
  bool is_surveying_ = false;
  std::optional<attempt> attempt_;
  std::uint64_t last_attempt_ = 0;
  std::map<object_id, reservation> reserved_;
  ticker<placer_tick> tick_;
};

}  // namespace troupe::detail
