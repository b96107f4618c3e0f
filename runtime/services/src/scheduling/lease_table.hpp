#pragma once

#include <list>
#include <map>

#include "scheduling/resource_pool.hpp"
#include "scheduling/worker_pool.hpp"

namespace troupe::detail {

/// Resources that a request has been given, before and after it has its worker.
struct lease {
  lease_wanted wanted;
  endpoint asker;  ///< The holder, or the scheduler that passed the request on.
  allocation taken{};
  worker_profile profile{};
  endpoint worker{};
  bool blocked = false;
  bool contended = false;
  bool closing = false;  ///< A bundle that waits for the leases inside it to end.
  bool has_waited_for_room = false;

  /// The bundle that it is taken from, or empty for the node itself.
  const std::string& source() const;
  bool is_bundle() const { return wanted.purpose == lease_purpose::bundle; }
  /// What it has not lent out.
  resource_set held() const;
};

/// Answers a request whose holder or job has gone. Another node may only have lost sight of them, so it is
/// the request's own node that has the last word.
void dismiss(outbox& out, const lease_wanted& orphan, endpoint asker, const gone& death);

/// What a node's resources are used for. It finds each new lease a worker, and then tells its asker.
class lease_table {
public:
  lease_table(outbox& out, const member& self, std::vector<std::string> gpu_names);

  /// The node's own for an empty name. Null for a bundle that is not, or no longer, there.
  const resource_pool* pool_named(const std::string& bundle) const;
  /// What is free there, or will be without any call having to start.
  resource_set within_reach(const std::string& bundle) const;
  /// Counts a bundle as a whole, and not what runs inside it.
  std::map<endpoint, double> cpus_by_job() const;
  const std::list<lease>& leases() const { return leases_; }
  bool needs_ticks() const { return pool_.has_surplus() || pool_.is_making_room(); }

  /// Its stock must have room.
  void add(lease_wanted wanted, endpoint asker);
  /// Grants the leases whose workers are there, and starts workers for the rest.
  void hand_out();
  /// Asks back leases for tasks.
  void recall_if(function_ref<bool(const lease&)> is_wanted_back);
  /// Those of actors too.
  void recall_all();
  void age_workers();

  void on(endpoint from, const lease_withdrawn& message);
  void on(endpoint from, const lease_returned& message);
  void on(endpoint from, const worker_ready& message);
  void on(endpoint from, const worker_blocked& message);
  void on(endpoint from, worker_busy message);
  void on(endpoint from, const worker_spent& message);
  void on(endpoint from, const gone& message);

  /// Every resource is free or held once.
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
  std::list<lease> leases_;  ///< Oldest first.
};

}  // namespace troupe::detail
