#pragma once

#include <list>
#include <map>

#include "scheduling/cluster_view.hpp"
#include "scheduling/worker_pool.hpp"

namespace troupe::detail {

struct scheduler_tick {};

/// Leases this node's workers to callers, who then send them calls directly. It never sees a call.
///
/// A request stays in the queue of the node where it was made. While it finds no room there it visits other
/// nodes, so the loss of one of them loses no request.
class scheduler final : public service {
public:
  scheduler(outbox& out, const member& self);

  void receive(const frame& in) override;

  /// What is reserved equals what the leases and requests hold.
  void check_invariants() const;
  bool is_idle() const { return requests_.empty() && leases_.empty(); }

  void on(endpoint from, lease_wanted message);
  void on(endpoint from, const lease_withdrawn& message);
  void on(endpoint from, const lease_granted& message);
  void on(endpoint from, const lease_refused& message);
  void on(endpoint from, const lease_declined& message);
  void on(endpoint from, const lease_contended& message);
  void on(endpoint from, const lease_returned& message);
  void on(endpoint from, const worker_ready& message);
  void on(endpoint from, const worker_blocked& message);
  void on(endpoint from, members_changed message);
  void on(endpoint from, const members_wanted& message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, const scheduler_tick& message);

private:
  struct request {
    lease_wanted wanted;
    resource_set needs;
    endpoint asker;  ///< The holder, or for a visitor, the scheduler that it came from.
    bool fits_here = false;
    bool reserved = false;  ///< Has its resources, and waits for a worker.
    endpoint visiting{};
    std::size_t visits = 0;  ///< Since it last rested.
    int ticks = 0;

    bool is_visitor() const { return asker != wanted.key.holder; }
    bool waits_here() const { return fits_here && !reserved && !visiting; }
  };
  using request_list = std::list<request>;

  struct lease {
    lease_key key;
    endpoint asker;
    endpoint job;
    resource_set needs;
    bool dedicated = false;
    bool blocked = false;
    bool contended = false;

    resource_set held() const;
  };
  using lease_map = std::map<endpoint, lease>;

  void schedule();
  void reserve();
  void hand_out_workers();
  void recall_leases();
  void place_elsewhere();
  void visit(request& traveller, node_id node);

  request_list::iterator find(const lease_key& key);
  request_list::iterator erase(request_list::iterator found);
  request_list::iterator refuse(request_list::iterator found, const failure& cause);
  void end_lease(lease_map::iterator found, bool kill);
  void on_worker_gone(endpoint worker, const gone& message);

  outbox& out_;
  cluster_view cluster_;
  worker_pool pool_;
  const resource_set total_;
  resource_set available_;  ///< CPUs go below zero when workers take back what they lent.
  request_list requests_;   ///< Oldest first.
  lease_map leases_;        ///< By worker.
  ticker<scheduler_tick> tick_;
};

}  // namespace troupe::detail
