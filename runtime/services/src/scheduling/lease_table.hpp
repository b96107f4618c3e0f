#pragma once

#include <list>
#include <map>
#include <set>

#include "protocol/messages/bundles.hpp"
#include "scheduling/resource_pool.hpp"
#include "scheduling/worker_pool.hpp"

namespace troupe::detail {

/// The resources allocated to a request. The lease exists before it has a worker.
struct lease {
  lease_wanted wanted;
  endpoint asker;  ///< The holder, or the scheduler that passed the request on.
  allocation taken{};
  worker_profile profile{};
  endpoint worker{};
  bool blocked = false;
  bool contended = false;
  bool has_waited_for_room = false;

  /// The bundle that the resources come from, or empty for the node itself.
  const std::string& source() const;
  bool is_bundle() const { return wanted.purpose == lease_purpose::bundle; }
  /// The lease's resources, minus the CPUs lent out while its worker is blocked.
  resource_set held() const;
};

/// Answers a request whose holder or job has gone. The request's own node decides, because another node may
/// merely have lost its link to them.
void dismiss(outbox& out, const lease_wanted& orphan, endpoint asker, const gone& death);

/// Tracks a node's leases. It finds a worker for each new lease, and then tells the asker.
class lease_table {
public:
  lease_table(outbox& out, const member& self, std::vector<std::string> gpu_names);

  /// An empty name gives the node's own pool. Returns null for a bundle that does not exist.
  const resource_pool* pool_named(const std::string& bundle) const;
  /// Like `pool_named`, but also null for a bundle that is closing.
  const resource_pool* open_bundle(const std::string& bundle) const;
  /// The resources that are free in the pool, or held by running tasks and so will be free in time.
  resource_set within_reach(const std::string& bundle) const;
  /// The name of an open bundle that starts so and has room, or null.
  const std::string* bundle_with_room(const std::string& prefix, const resource_set& needs) const;
  /// Counts a bundle as a whole, and not what runs inside it.
  std::map<endpoint, double> cpus_by_job() const;
  const std::list<lease>& leases() const { return leases_; }
  bool needs_ticks() const { return pool_.has_surplus() || pool_.is_making_room(); }

  /// The request's resource pool must have room.
  void add(lease_wanted wanted, endpoint asker);
  /// Grants a bundle that comes back to this node before it has finished closing, or else returns false.
  bool reopen(const lease_wanted& bundle);
  /// Grants the leases whose workers are there, and starts workers for the rest.
  void hand_out();
  /// Asks the holders of the matching task leases to return them.
  void recall_if(function_ref<bool(const lease&)> is_wanted_back);
  /// Recalls the leases of actors as well as tasks. An actor in a bundle stays until that has a new place.
  void recall_all();
  /// Recalls what runs in bundles that have moved or ended.
  void recall_from_closing_bundles();
  void age_workers();

  void on(endpoint from, const lease_withdrawn& message);
  void on(endpoint from, const lease_returned& message);
  void on(endpoint from, const bundle_cleared& message);
  void on(endpoint from, const worker_ready& message);
  void on(endpoint from, const worker_blocked& message);
  void on(endpoint from, worker_busy message);
  void on(endpoint from, const worker_released& message);
  void on(endpoint from, const gone& message);

  /// Checks that every resource is either free or held exactly once.
  void check_invariants() const;

private:
  using entry = std::list<lease>::iterator;

  worker_profile profile_for(const lease& made) const;
  entry find(endpoint worker);
  void recall(lease& held);
  void set_blocked(lease& changed, bool blocked);
  void on_worker_gone(endpoint worker, const gone& death);
  void end(entry ending, bool kill);
  void erase(entry ended);
  void erase_closed_bundles();

  outbox& out_;
  worker_pool pool_;
  std::vector<std::string> gpu_names_;
  std::map<std::string, resource_pool> pools_;
  bool is_stopping_ = false;
  std::list<lease> leases_;        ///< Oldest first.
  std::set<std::string> closing_;  ///< The bundles that wait for the leases inside them to end.
};

}  // namespace troupe::detail
