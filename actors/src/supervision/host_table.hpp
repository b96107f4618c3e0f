#pragma once

#include <map>
#include <set>

#include "actors/messages/actors.hpp"

namespace troupe::detail {

/// The workers that a supervisor has leased, and which replicas live in each. Most have one replica; actors
/// that ask to share fill one worker after another.
class host_table {
public:
  using caller_of_actor = std::pair<object_id, endpoint>;

  struct host {
    lease_wanted lease;
    bool is_shared = false;
    endpoint worker{};  ///< None until the lease is granted.
    std::set<std::uint64_t> replicas{};
    bool is_closed = false;
    std::set<caller_of_actor> awaited{};  ///< Those who may still have calls on the way to a closed host.
  };

  explicit host_table(outbox& out) : out_{out} {}

  /// Places the replica on a new or shared host, and returns the host's number.
  std::uint64_t place_on_host(std::uint64_t replica, const actor_wanted& wanted, bool waits_for_nodes);
  /// Ends the replica, and also the worker if that was its last replica.
  void evict(std::uint64_t number, std::uint64_t replica, const object_id& actor, bool kill);
  /// Stops placing replicas on the host, and ends its worker once none of the `callers` is awaited.
  void close(std::uint64_t number, std::set<caller_of_actor> callers);
  void stop_awaiting(std::uint64_t number, const caller_of_actor& caller);
  /// Returns the replicas that can now be constructed. It gives back a lease that nobody wants any more.
  std::set<std::uint64_t> on_granted(const lease_granted& message);
  /// Forgets a host whose worker has died or will never come, and returns its replicas.
  std::set<std::uint64_t> remove(std::uint64_t number);

  const host& at(std::uint64_t number) const { return hosts_.at(number); }
  /// Returns 0 if the worker is no host.
  std::uint64_t number_of(endpoint worker) const;
  bool empty() const { return hosts_.empty(); }

private:
  void retire_if_vacated(const host& closed);

  outbox& out_;
  std::map<std::uint64_t, host> hosts_;
  std::map<endpoint, std::uint64_t> by_worker_;
  std::set<std::uint64_t> with_room_;
  std::uint64_t last_host_ = 0;
};

}  // namespace troupe::detail
