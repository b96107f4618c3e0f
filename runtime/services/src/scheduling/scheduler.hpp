#pragma once

#include <list>
#include <set>

#include "protocol/messages/bundles.hpp"
#include "protocol/messages/causes.hpp"
#include "protocol/messages/waits.hpp"
#include "scheduling/cpu_limits.hpp"
#include "scheduling/group_plan.hpp"
#include "services/scheduling/cluster_view.hpp"

namespace troupe::detail {

struct scheduler_tick {};

/// Leases this node's workers to callers, who then send them calls directly. It never sees a call.
///
/// A request stays in the queue of the node where it was made. While it finds no room there it visits other
/// nodes, so the loss of one of them loses no request.
class scheduler final : public service {
public:
  /// `gpu_names` are what `CUDA_VISIBLE_DEVICES` calls the node's GPUs.
  scheduler(outbox& out, const member& self, std::vector<std::string> gpu_names);

  void receive(const frame& in) override;

  void check_invariants() const { leases_.check_invariants(); }
  bool is_idle() const { return requests_.empty() && leases_.leases().empty(); }
  const lease_table& leases() const { return leases_; }

  void on(endpoint from, lease_wanted message);
  void on(endpoint from, const lease_withdrawn& message);
  void on(endpoint from, const lease_granted& message);
  void on(endpoint from, const lease_refused& message);
  void on(endpoint from, const lease_declined& message);
  void on(endpoint from, const lease_contended& message);
  void on(endpoint from, const bundle_missing& message);
  void on(endpoint from, const bundle_located& message);
  void on(endpoint from, members_changed message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, const scheduler_tick& message);
  void on(endpoint from, const memory_short& message);

  void on(endpoint from, const members_wanted& message);
  void on(endpoint from, const leases_wanted& message);
  void on(endpoint from, const backlog_stated& message);
  void on(endpoint from, const unmet_wanted& message);
  void on(endpoint from, const room_wanted& message);
  void on(endpoint from, const limit_queried& message);
  void on(endpoint from, const wait_probed& message);
  void on(endpoint from, const cause_wanted& message);

private:
  struct request {
    lease_wanted wanted;
    resource_set needs;
    endpoint asker;  ///< The holder, or the scheduler that forwarded the request.
    bool fits_here = false;
    std::optional<node_id> first_choice{};  ///< Cleared once tried, or after waiting long enough.
    bool prefers_here = false;
    endpoint visiting{};
    node_id last_visited{};
    std::size_t visits = 0;  ///< Nodes visited in this tick.
    int ticks = 0;
    int unschedulable_ticks = 0;  ///< Consecutive ticks with no sign that room will come.
    bool lacks_bundle = false;    ///< Its bundle is not on `needs.node`, so the placer must say where it is.
    bool takes_any_bundle = false;
    int sought_in_tick = -1;
    std::uint64_t backlog = 0;

    bool is_visitor() const { return wanted.wait_limit.has_value(); }
    bool waits_here() const { return fits_here && !visiting && (!first_choice || prefers_here); }
    const std::string& source() const;  ///< The name of the resource pool that it draws on.
  };
  using request_list = std::list<request>;

  void watch_owners(const lease_wanted& wanted);
  void schedule();
  void refuse_impossible();
  void reserve();
  void recall_leases();
  void place_elsewhere();
  void roam(request_list::iterator unplaced);
  void visit(request& traveller, node_id node, int wait_limit);
  void complain_of(const request& stalled);

  // In scheduler_bundles.cpp.
  /// How long a request that takes any bundle of its group waits for one whose room may come. That grows with
  /// its age, or smaller requests would always go first.
  static int ticks_for_one_bundle(const request& waiting);
  bool has_given_up_bundle(const request& waiting, int ticks_waited) const;
  endpoint placer_of(const demand& needs) const;
  void prefer_bundle_with_room(request& waiting) const;
  void miss_bundle(request_list::iterator astray);
  /// Returns false if the request need not ask where its bundle is.
  bool seek_bundle(request& unplaced);
  void refuse_seekers_at(endpoint placer, const gone& death);

  bool would_exceed(const job_terms& job, double more_cpus) const;
  bool is_over_limit(const request& next) const;
  bool is_hopeful(const request& waiting) const;
  std::optional<blockage> what_holds(const demand& needs) const;
  cause why_no_room(endpoint job, const demand& needs) const;
  cause why_no_room_here(const demand& needs) const;

  request_list::iterator find(const lease_key& key);
  request_list::iterator refuse(request_list::iterator found, const failure& cause);

  outbox& out_;
  cluster_view cluster_;
  lease_table leases_;
  cpu_limits limits_;
  request_list requests_;                                  ///< Oldest first.
  std::set<std::pair<endpoint, std::string>> complaints_;  ///< By job and label.
  /// By job: the fewest CPUs found to exceed its limit. A cache that lasts for one message.
  mutable std::map<endpoint, double> excess_seen_;
  bool is_draining_ = false;
  ticker<scheduler_tick> tick_;
};

}  // namespace troupe::detail
