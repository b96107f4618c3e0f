#pragma once

#include <map>
#include <set>

#include "calls/messages.hpp"
#include "name_table.hpp"
#include "scheduling/messages.hpp"

namespace troupe::detail {

/// Keeps the actors that were created on this node at their wanted state: it leases a worker for each
/// replica, constructs it there, replaces it if it may, and tells callers where it is. Calls never pass
/// through it.
class supervisor final : public service {
public:
  explicit supervisor(outbox& out) : out_{out}, objects_{out}, names_{out} {}

  void receive(const frame& in) override;

  bool is_idle() const { return actors_.empty() && replicas_.empty(); }

  void on(endpoint from, actor_wanted message);
  void on(endpoint from, const actor_followed& message);
  void on(endpoint from, const actor_killed& message);
  void on(endpoint from, const actor_queried& message);
  void on(endpoint from, const unreferenced& message);
  void on(endpoint from, const lease_granted& message);
  void on(endpoint from, const lease_refused& message);
  void on(endpoint from, const gone& message);

private:
  struct actor {
    std::optional<actor_wanted> wanted;  ///< None while only a caller has spoken of it.
    std::size_t arguments_missing = 0;
    std::set<std::uint64_t> replicas;
    std::set<endpoint> followers;
    std::optional<failure> death;
  };

  /// One attempt at running a replica. Its number names its lease and its constructor's call.
  struct replica {
    object_id actor;
    int restarts_left = 0;
    int failed_starts = 0;
    endpoint worker{};
    bool is_up = false;
  };

  void on_argument(const object_id& id, const object& argument);
  void start_replica(const replica& next);
  void on_constructed(const reply_message& reply);
  void on_replica_lost(std::uint64_t number, const std::string& cause);
  void end(const object_id& id, const failure& death);
  void die(const object_id& id, const std::string& because);
  void release_replicas(actor& ending, bool kill);
  void announce(const object_id& id, const actor& changed);
  actor_placed placement(const object_id& id, const actor& known) const;
  lease_key key_of(std::uint64_t number) const { return {out_.self(), number, 0}; }

  outbox& out_;
  object_table objects_;
  name_table names_;
  std::map<object_id, actor> actors_;
  std::map<std::uint64_t, replica> replicas_;
  std::uint64_t last_replica_ = 0;
};

}  // namespace troupe::detail
