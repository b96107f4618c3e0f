#pragma once

#include <deque>
#include <list>
#include <unordered_map>

#include "core/calls/caller.hpp"
#include "core/durability/held_replies.hpp"
#include "protocol/messages/events.hpp"
#include "protocol/messages/fencing_lease.hpp"

namespace troupe::detail {

struct mailbox;

struct copyable_flag : std::atomic<bool> {
  copyable_flag() : atomic{false} {}
  copyable_flag(const copyable_flag& other) : atomic{other.load()} {}
};

/// Takes a call's reply in place of a caller.
using reply_taker = std::function<void(reply_message&, std::vector<fused_stage>&)>;

/// A call at its worker.
struct served_call {
  endpoint caller{};  ///< None for the destructor call of an actor that shares its worker.
  call_header header{};
  std::vector<value> arguments{};
  mailbox* box = nullptr;
  reply_taker taker{};
  std::vector<fused_stage> fused_stages{};  ///< For its `taker`.
  endpoint job{};                           ///< Of a compiled DAG's stage, which may not be this worker's.

  std::vector<forwarding_target> forward_to{};
  std::uint64_t forwarded_hash = 0;

  // For a durable actor, which sends nothing of a call before all of it is saved.
  std::vector<reply_message> parts{};
  std::optional<value> state{};  ///< The actor's, if the call has changed it.

  std::list<served_call> batch{};  ///< The other calls of the batch that this call leads.
  std::uint32_t load = 0;          ///< The load that the call puts on a replica.
  deadline arrived{};              ///< When the call reached a replica.
  call_phases phases{};

  bool started = false;
  bool has_reported_start = false;
  bool is_suspended = false;
  bool has_left_lease = false;  ///< A task that has been suspended no longer keeps the next from starting.
  std::int64_t started_ns = 0;
  std::int64_t recorded_ns = 0;  ///< The part of its run that was recorded when it was cancelled.
  pid_t thread = 0;              ///< The thread that started the call.
  copyable_flag cancelled{};     ///< The call's thread reads this without the lock.
  bool is_winding_up = false;    ///< It has noticed that it is cancelled.
  std::uint64_t items_yielded = 0;
  bool awaits_reader = false;
  std::vector<std::weak_ptr<future_state>> children{};  ///< The results of the calls that it has made.

  object_id id() const { return {caller, header.serial}; }
  std::string_view name() const;
  /// Its actor stands for a constructor, and for a call that is not recorded in this job.
  call_parent as_parent() const;
  bool may_yield() const { return items_yielded < header.items_allowed; }
  void adopt(const object& child);
};

/// The queued calls of one actor, or all the queued tasks.
struct mailbox {
  std::list<served_call> queued;
  std::uint32_t running = 0;
  std::uint32_t concurrency = 1;
  bool is_listed = false;  ///< Whether it is in `callee::startable_`.
  bool is_closed = false;
  bool runs_one_alone = false;
  /// The calls are asynchronous and free their thread at once. One thread starts them all, to keep their
  /// order.
  bool postpones = false;
  bool is_starting_one = false;
  object_id actor;
  group_id group{};
  std::string actor_name;
  function_id constructor = no_function;
  std::shared_ptr<void> instance;  ///< Running calls use the instance without the lock.

  bool has_room() const { return running < concurrency && !runs_one_alone && !is_starting_one; }
};

/// Timer: a cancelled task's grace period is over.
struct cancellation_overdue {
  object_id call{};
};

/// Timer: a batch has waited long enough for more calls.
struct batch_overdue {};

/// Timer: early calls whose arguments are slow to come go back to their callers.
struct early_calls_tick {};

/// Decides which of the calls that a worker has been sent starts next, and answers their callers.
class callee {
public:
  using running_call = std::list<served_call>::iterator;

  explicit callee(caller& calls) : calls_{calls}, objects_{calls.objects()} {}

  static reply_message actor_has_ended();

  /// Returns true if the frame needs no further handling.
  bool receive(const frame& in, const std::vector<object>& objects);

  void admit(endpoint from, call_message message, reply_taker taker = {}, endpoint job = {});
  bool can_start() const {
    return !startable_.empty() && has_fencing_lease() && !(durable_ && durable_->is_full());
  }
  bool is_idle() const {
    return startable_.empty() && running_.empty() && withheld_.empty() && (!durable_ || durable_->is_empty());
  }
  /// Null unless this worker's actor is durable. It is set before the first call, and never changes.
  const durability_begun* durability() const { return durable_ ? &durable_->terms() : nullptr; }
  running_call start();
  void on_postponed(mailbox& box);
  /// Call when the thread that started a call of a mailbox that `postpones` is free again.
  void on_started(mailbox& box);
  /// A coroutine has given up its thread. A method still counts against its actor's concurrency.
  void suspend(served_call& call, std::int64_t duration_ns);
  void resume(served_call& call);
  /// Watches the reader. Call before waiting for `may_yield`, which never comes true if the reader is dead.
  void await_reader(served_call& call);
  void yield(served_call& call, value item);
  void finish_fused_stage(served_call& call, fused_stage_finished news);
  /// If a batch succeeded, `batch_results` has a result for each call and replaces `reply.result`.
  void finish(running_call call, reply_message reply, std::span<value> batch_results = {});
  /// Tells those who called a replica that their calls are about to start. Returns false if there are none.
  bool announce_start(const served_call& call);
  /// Tells the callers of the running calls when those started, in case this worker dies under them.
  void report_starts();
  /// Gives back the queued tasks, since other workers may be free and a running call may even wait for one.
  /// The one that follows the running task stays, since it could run nowhere sooner.
  void return_tasks();

  const std::list<served_call>& running() const { return running_; }
  const served_call* find(const object_id& id) const;
  /// The recorded calls among those that are running.
  running_by_job running_events(endpoint own_job) const;
  /// For a thread that runs no call, such as an event loop's: what is certain about the code that it runs.
  call_parent likely_parent() const;
  const object_id& latest_actor() const { return latest_actor_.call; }
  /// `never` if this worker needs no fencing lease.
  deadline fencing_lease_until() const { return fencing_lease_until_; }
  /// Whether a cancelled task is still running, so that only ending the process can stop it.
  bool has_stuck_call() const { return has_stuck_call_; }
  std::vector<std::shared_ptr<void>> take_instances();
  void cancel_running();

  /// Called when a suspended call is cancelled, since it has no thread that would notice.
  std::function<void(const served_call&)> on_suspended_cancelled;
  std::function<void(const served_call&)> interrupt;

  void on(endpoint from, const call_recalled& message);
  void on(endpoint from, const room_made& message);
  void on(endpoint from, const forwarding_wanted& message);
  void on(endpoint from, result_forwarded message);
  void on(endpoint from, const early_calls_tick& message);
  void on(endpoint from, const actor_ended& message);
  void on(endpoint from, const cancellation_overdue& message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, actor_named message);
  void on(endpoint from, const replica_limits& message);
  void on(endpoint, const application_named& message) { application_ = message.name; }
  const std::string& application() const { return application_; }
  void on(endpoint from, const calls_reclaimed& message);
  void on(endpoint from, const batch_overdue& message);
  void on(endpoint from, const fencing_lease_wanted& message);
  void on(endpoint from, const fencing_lease_renewed& message);
  void on(endpoint from, durability_begun message) { durable_.emplace(objects_, from, std::move(message)); }
  void on(endpoint from, const progress_kept& message);

private:
  /// The call and its arguments come from different processes, in any order.
  struct early_call {
    std::optional<served_call> call{};
    std::map<std::uint32_t, value> arguments{};  ///< By position.
    bool is_hopeless = false;
    bool is_old = false;
  };

  bool has_fencing_lease() const {
    return fencing_lease_until_ == never || objects_.out().now() < fencing_lease_until_;
  }
  void admit(served_call&& call);
  void answer(served_call& call, reply_message reply);
  void send_or_withhold(endpoint caller, const reply_message& reply, bool may_wait = false);
  /// Returns true if the call has been answered.
  bool answer_if_repeated(served_call& call);
  void forward_result(served_call& call, const reply_message& reply);
  void forward(const object_id& call, const forwarding_target& to);
  void advance_early(const object_id& id);
  call_event event_of(const served_call& call, call_state state) const;
  void admit_to_replica(served_call call);
  bool may_replica_start();
  void gather_batch(served_call& first);
  void note_waiting(served_call& first);
  bool may_reply_quietly(endpoint caller, std::int64_t duration_ns);
  void keep_for_follower(const served_call& task, const reply_message& reply);
  void supply_follower();
  /// Call after any change to a mailbox.
  void relist(mailbox& box);
  void reject_call(mailbox& box, function_ref<bool(const served_call&)> is_unwanted,
                   const reply_message& reply);
  void cancel(served_call& call, cancel_terms terms = {});
  served_call* find(const object_id& id) { return const_cast<served_call*>(std::as_const(*this).find(id)); }

  caller& calls_;
  object_table& objects_;
  mailbox tasks_;
  std::unordered_map<object_id, mailbox> actors_;
  std::deque<mailbox*> startable_;  ///< Served round-robin.
  std::list<served_call> running_;
  /// The last task that finished and its result, for a follower that is still on its way.
  std::pair<object_id, value> last_result_;
  /// The same for the last call from another node, whose caller may still ask for it to be forwarded.
  std::pair<object_id, value> forwardable_;
  std::map<object_id, early_call> early_;
  ticker<early_calls_tick> early_tick_{objects_.out(), 10ms};
  call_parent latest_actor_;
  group_id first_group_{};           ///< Of the call that started when none was running.
  std::size_t of_other_groups_ = 0;  ///< How many running calls are not of that group.
  bool has_stuck_call_ = false;
  std::int64_t quiet_work_ns_ = 0;  ///< Run time of the tasks whose replies have not woken the caller.

  // For a worker with a named actor. Once the lease expires another actor may have the name, so replies wait.
  deadline fencing_lease_until_ = never;
  std::vector<std::pair<endpoint, reply_message>> withheld_;

  std::optional<held_replies> durable_;

  // Used only if the worker is a replica.
  std::optional<replica_limits> limits_;
  std::string application_;
  mailbox* replica_ = nullptr;
  std::uint64_t load_ = 0;
  bool awaits_batch_ = false;
  deadline gathering_since_ = never;  ///< Since when the replica has waited for a batch to fill.
};

}  // namespace troupe::detail
