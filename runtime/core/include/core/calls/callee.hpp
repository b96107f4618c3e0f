#pragma once

#include <deque>
#include <list>
#include <unordered_map>

#include "core/calls/caller.hpp"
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
  endpoint caller{};  ///< None for the end of an actor that shares its worker.
  call_header header{};
  std::vector<value> arguments{};
  mailbox* box = nullptr;
  reply_taker taker{};
  std::vector<fused_stage> fused_stages{};  ///< For its `taker`.

  std::list<served_call> batch{};  ///< The calls that run as one with it.
  std::uint32_t load = 0;          ///< That it puts on a replica.
  deadline arrived{};              ///< At a replica.
  call_phases phases{};

  bool started = false;
  std::int64_t started_ns = 0;
  pid_t thread = 0;           ///< That started it.
  copyable_flag cancelled{};  ///< Its own thread reads it without the lock.
  std::uint64_t items_yielded = 0;
  bool awaits_reader = false;
  std::vector<std::weak_ptr<future_state>> children{};  ///< The results of the calls that it has made.

  object_id id() const { return {caller, header.serial}; }
  std::string_view name() const;
  bool may_yield() const { return items_yielded < header.items_allowed; }
  void adopt(const object& child);
};

/// The calls of one actor, or all the tasks.
struct mailbox {
  std::list<served_call> queued;
  std::uint32_t running = 0;
  std::uint32_t concurrency = 1;
  bool is_listed = false;  ///< Among those that can start a call.
  bool is_closed = false;
  bool runs_one_alone = false;
  /// Its calls let go of their thread at once. So one thread is enough to start them, which keeps their
  /// order.
  bool postpones = false;
  bool is_starting_one = false;
  object_id actor;
  std::string actor_name;
  function_id constructor = no_function;
  std::shared_ptr<void> instance;  ///< Its running calls use it without the lock.

  bool has_room() const { return running < concurrency && !runs_one_alone && !is_starting_one; }
};

/// To itself: a cancelled task has had its time to return.
struct cancellation_overdue {
  object_id call{};
};

/// To itself: a batch has waited long enough for more calls.
struct batch_overdue {};

/// Decides which of the calls that a worker has been sent starts next, and answers their callers.
class callee {
public:
  using running_call = std::list<served_call>::iterator;

  /// `calls` are the worker's own.
  explicit callee(caller& calls) : calls_{calls}, objects_{calls.objects()} {}

  /// Says whether that was all there is to do with the frame.
  bool receive(const frame& in, const std::vector<object>& objects);

  void admit(endpoint from, call_message message, reply_taker taker = {});
  bool can_start() const { return !startable_.empty() && has_fencing_lease(); }
  bool is_idle() const { return startable_.empty() && running_.empty() && withheld_.empty(); }
  running_call start();
  void on_postponed(mailbox& box);
  /// Call when the thread that started a call of a mailbox that `postpones` is free again.
  void on_started(mailbox& box);
  /// Call before waiting for `may_yield`, which a dead reader would never bring about.
  void await_reader(served_call& call);
  void yield(served_call& call, value item);
  void finish_fused_stage(served_call& call, fused_stage_finished news);
  /// A batch that has succeeded has a result for each of its calls, in place of the reply's.
  void finish(running_call call, reply_message reply, std::span<value> batch_results = {});
  /// Tells those who called a replica that their calls are about to start. Returns false if there are none.
  bool announce_start(const served_call& call);
  /// Gives back the queued tasks, since other workers may be free and a running call may even wait for one.
  void return_tasks();

  const std::list<served_call>& running() const { return running_; }
  const served_call* find(const object_id& id) const;
  /// `never` if it needs none.
  deadline fencing_lease_until() const { return fencing_lease_until_; }
  /// A cancelled task goes on, and only the end of the process can stop it.
  bool has_runaway() const { return has_runaway_; }
  std::vector<std::shared_ptr<void>> take_instances();

  void on(endpoint from, const call_recalled& message);
  void on(endpoint from, const room_made& message);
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

private:
  static reply_message actor_has_ended();
  bool has_fencing_lease() const {
    return fencing_lease_until_ == never || objects_.out().now() < fencing_lease_until_;
  }
  void answer(served_call& call, reply_message reply);
  void admit_to_replica(served_call call);
  bool may_replica_start();
  void gather_batch(served_call& first);
  void note_waiting(served_call& first);
  bool may_reply_quietly(endpoint caller, std::int64_t duration_ns);
  /// Call after any change to a mailbox.
  void relist(mailbox& box);
  void turn_away(mailbox& box, function_ref<bool(const served_call&)> is_unwanted,
                 const reply_message& reply);
  void cancel(served_call& call);
  served_call* find(const object_id& id) { return const_cast<served_call*>(std::as_const(*this).find(id)); }

  caller& calls_;
  object_table& objects_;
  mailbox tasks_;
  std::unordered_map<object_id, mailbox> actors_;
  std::deque<mailbox*> startable_;  ///< They take turns.
  std::list<served_call> running_;
  bool has_runaway_ = false;
  std::int64_t quiet_work_ns_ = 0;  ///< Of the tasks whose replies have woken nobody yet.

  // Of a worker with a named actor. Past that time another may have the name, so this one keeps silent.
  deadline fencing_lease_until_ = never;
  std::vector<std::pair<endpoint, reply_message>> withheld_;

  // Of a worker that is a replica.
  std::optional<replica_limits> limits_;
  std::string application_;
  mailbox* replica_ = nullptr;
  std::uint64_t load_ = 0;
  bool awaits_batch_ = false;
  deadline gathering_since_ = never;  ///< It has had room, but too few calls for a batch.
};

}  // namespace troupe::detail
