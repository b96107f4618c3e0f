#pragma once

#include <set>
#include <unordered_map>

#include "actors/messages/deployments.hpp"
#include "core/calls/pending_call.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::detail {

/// One caller's choice among a deployment's replicas: the better of two random ones, local replicas first.
/// The picker knows only its own caller's calls. So a replica that looks free may return a call if it is
/// busy, and then counts as crowded for a while.
class replica_picker {
public:
  struct choice {
    endpoint worker;
    entry_terms entry;
  };

  explicit replica_picker(endpoint self) : here_{self.node}, random_{self.packed()} {}

  std::size_t size() const { return replicas_.size(); }
  /// Returns the workers that are new.
  std::vector<endpoint> replace(const std::vector<endpoint>& workers, const replica_limits& limits);
  /// For a worker that has died, which the controller may not have heard of yet.
  void remove(endpoint worker);

  /// Counts the call as sent, or returns nothing if it had better wait. `freed` is considered too.
  std::optional<choice> pick(const pending_call& call, endpoint freed, deadline now);
  void on_finished(endpoint worker, std::uint32_t load, std::chrono::nanoseconds duration);
  void on_turned_away(endpoint worker, std::uint32_t load, deadline now);

  /// The busy replicas that have finished nothing since the last check. Empty unless a replica is free.
  std::vector<endpoint> stalled(deadline now);

private:
  struct replica {
    endpoint worker;
    std::uint64_t load = 0;
    deadline crowded_until{};
    bool has_stalled = false;
  };

  replica* find(endpoint worker);
  void index();
  void relieve(endpoint worker, std::uint64_t load, deadline crowded_until);
  std::uint64_t window(const pending_call& call) const;

  node_id here_;
  random_stream random_;
  replica_limits limits_;
  std::vector<replica> replicas_;  ///< Local replicas come first.
  std::size_t local_count_ = 0;
  std::uint64_t load_ = 0;
  std::unordered_map<endpoint, std::size_t> places_;
  std::set<endpoint> dead_;
  std::optional<std::chrono::nanoseconds> duration_;  ///< A decaying maximum of call durations.
};

}  // namespace troupe::detail
