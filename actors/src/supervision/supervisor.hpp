#pragma once

#include <map>
#include <set>

#include "base/byte_budget.hpp"
#include "core/durability/reply_log.hpp"
#include "core/objects/object_table.hpp"
#include "protocol/messages/calls.hpp"
#include "protocol/messages/causes.hpp"
#include "protocol/messages/head.hpp"
#include "supervision/host_table.hpp"

namespace troupe::detail {

/// Keeps the actors that were created on this node at their wanted state: it finds a worker for each,
/// constructs it there, restarts it if it may, and tells callers where it is. Calls never pass through it.
class supervisor final : public service {
public:
  explicit supervisor(outbox& out) : out_{out}, objects_{out}, hosts_{out} {}

  void receive(const frame& in) override;
  bool is_idle() const { return actors_.empty() && replicas_.empty() && hosts_.empty() && unfenced_.empty(); }

  void on(endpoint from, actor_wanted message);
  void on(endpoint from, actor_detached message);
  void on(endpoint from, const actor_followed& message);
  void on(endpoint from, const actor_killed& message);
  void on(endpoint from, const worker_of_actor_killed& message);
  void on(endpoint from, const actor_exited& message);
  void on(endpoint from, const unreferenced& message);
  void on(endpoint from, const lease_granted& message);
  void on(endpoint from, const lease_refused& message);
  void on(endpoint from, const lease_contended& message);
  void on(endpoint from, const worker_vacated& message);
  void on(endpoint from, const gone& message);

  // For durable actors.
  void on(endpoint from, const actor_id_wanted& message);
  void on(endpoint from, progress_made message);
  void on(endpoint from, const replies_received& message);

  // Questions, which change nothing.
  void on(endpoint from, const actor_queried& message);
  void on(endpoint from, const death_queried& message);
  void on(endpoint from, const spec_wanted& message);
  void on(endpoint from, const actors_wanted& message);
  void on(endpoint from, const unmovable_wanted& message);
  void on(endpoint from, const wait_probed& message);
  void on(endpoint from, const cause_wanted& message);

private:
  struct actor {
    std::optional<actor_wanted> wanted;  ///< None until the creator's request arrives.
    object self;                         ///< Keeps a detached actor alive until it dies.
    std::size_t arguments_missing = 0;
    std::uint64_t replica = 0;  ///< 0 for none.
    std::set<endpoint> followers;
    int restarts = 0;
    std::size_t told_trace = 0;  ///< The hash of the latest crash's stack, which is printed only once.
    byte_budget::charge arguments_kept;
    std::optional<failure> death;
    /// It died with its job's node or in a failed recovery, and is to be recovered.
    bool keeps_recovery = false;
    reply_log replies;
    object storing;  ///< The head's pending word that a durable actor's state is on its disk.
  };

  /// One attempt at running an actor. Its number names its constructor's call.
  struct replica {
    object_id actor;
    int restarts_left = 0;
    int failed_starts = 0;
    std::uint64_t host = 0;
    bool is_up = false;
    bool is_moving = false;  ///< Its node is being drained, so its end costs no restart.
  };

  actor& find_or_expect(const object_id& id);
  void on_argument(const object_id& id, const outcome& argument);
  void start_replica(replica next);
  void construct(std::uint64_t number);
  void on_constructed(const reply_message& reply);
  void stop_awaiting(const object_id& id, const actor& moving, endpoint caller);
  void await_fencing(std::uint64_t host);
  void restart(const replica& next);
  void on_host_lost(std::uint64_t host, bool has_run, const std::string& cause);
  void end(const object_id& id, const failure& death);
  void die(const object_id& id, const std::string& because, intent intended = {});
  /// Sends a notice to the actor's job, and to each other program that calls the actor.
  void tell_users(const actor& about, const std::string& text);
  void release(const object_id& id, actor& ending, bool kill);
  void announce(const object_id& id, const actor& changed);
  /// None unless the actor has a worker, which may still be constructing it.
  endpoint worker_of(const actor& known) const;
  void begin_durability(actor& starting, endpoint worker);
  void log_replies(actor& answering, std::vector<kept_reply> replies);
  void keep(actor& saved, endpoint worker, progress_made progress);
  void undo(actor& unsaved, endpoint worker, const progress_made& progress, failure cause);
  std::vector<wait_point> blockers_of(const actor& starting) const;
  cause cause_of(const object_id& id) const;
  actor_placed placement(const object_id& id, const actor& known) const;

  outbox& out_;
  byte_budget arguments_{std::uint64_t{256} << 20};
  object_table objects_;
  host_table hosts_;
  std::map<object_id, actor> actors_;
  std::map<std::uint64_t, replica> replicas_;
  std::uint64_t last_replica_ = 0;
  /// Named actors whose unreachable workers may still run, each with the head's pending word of their end.
  std::map<object_id, object> unfenced_;
};

}  // namespace troupe::detail
