#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>

#include "calls/lane.hpp"
#include "messages.hpp"

namespace troupe::detail {

/// One endpoint's calls to one actor or deployment. They leave in the order submitted, each for the replica
/// with the fewest of them in flight, and go straight to its worker.
class actor_lane final : public lane {
public:
  actor_lane(caller& owner, const object_id& actor) : owner_{owner}, actor_{actor} {}

  void admit(const call_ptr& call) override;
  void advance(const call_ptr& call) override;
  void completed(endpoint worker, std::int64_t duration_ns) override;
  void take_back(endpoint worker, std::span<const call_ptr> calls) override;
  failure death_of(const pending_call& call, endpoint worker, const gone& death) const override;
  std::size_t concurrency() const override { return concurrency_; }
  void add_blockers(const pending_call& call, std::vector<wait_point>& points,
                    std::vector<object>& results) const override;

  void on_placed(const actor_placed& news);
  void on_gone(endpoint worker);
  /// Fails the unfinished calls and all later ones.
  void close(const outcome& result);

private:
  struct replica {
    endpoint worker;
    std::size_t in_flight = 0;
  };

  replica* find(endpoint worker);
  replica* least_loaded();
  void feed();
  void feed(std::list<call_ptr>& queue);

  caller& owner_;
  object_id actor_;
  std::string label_;
  endpoint job_;
  std::size_t concurrency_ = 1;
  /// By the process that made them, since a node calls on behalf of many and none may hold up another.
  std::map<endpoint, std::list<call_ptr>> queues_;
  std::vector<replica> replicas_;
  std::size_t next_replica_ = 0;
  std::set<endpoint> dead_workers_;  ///< Which the supervisor may not have heard of yet.
  std::optional<outcome> closed_;
};

}  // namespace troupe::detail
