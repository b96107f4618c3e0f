#pragma once

#include "core/calls/pending_call.hpp"
#include "core/objects/object_table.hpp"
#include "protocol/messages/calls.hpp"
#include "protocol/messages/waits.hpp"

namespace troupe::detail {

/// Decides which worker gets each of a stream of calls, and when.
class submit_queue {
public:
  virtual ~submit_queue() = default;

  /// Every call comes here first, in the order submitted.
  virtual void admit(const call_ptr& call) = 0;
  /// Called once per call, when its arguments are ready or it was settled while waiting for them. It is not
  /// called while the call `is_sent_ahead`.
  virtual void advance(const call_ptr& call) = 0;
  /// A new call waits for arguments.
  virtual void on_waiting(const call_ptr&) {}
  /// A call that was sent has ended.
  virtual void completed(const pending_call& call, endpoint worker, const reply_message& reply) = 0;
  /// A task that was sent has been suspended for the first time.
  virtual void on_suspended(const pending_call&, endpoint, const reply_message&) {}
  /// A ready call that is still queued is about to be settled.
  virtual void withdraw(pending_call&) {}
  /// Requeues calls that were sent but must be sent again. `calls` are in their original order.
  virtual void take_back(endpoint worker, std::span<const call_ptr> calls) = 0;

  /// Whether a dead worker may have started the call, given `earlier` unanswered calls ahead of it.
  virtual bool may_have_started(const pending_call&, std::size_t earlier) const { return earlier == 0; }
  /// The error of a call whose worker died under it.
  virtual failure death_of(const pending_call& call, endpoint worker, const gone& death) const = 0;
  /// Fills in what the submit queue keeps for all its calls.
  virtual void describe(call&) const {}
  /// For a ready call that is still queued: adds what holds it up, which may be an earlier call's result.
  virtual void add_blockers(const pending_call& call, std::vector<wait_point>& points,
                            std::vector<object>& results) const = 0;

  std::size_t calls_in_backlog = 0;  ///< Kept by `consumer_backlog`.
  std::size_t calls_completed = 0;   ///< Calls that have `completed`, and still point here.
  /// The calls go to a durable actor, which answers one that is sent again without running it again.
  bool is_durable = false;
  object_id successor{};  ///< Set if the calls go to an actor that has taken over the state of theirs.
  bool lets_suspend = false;
};

/// The submit queues for one kind of call: tasks in the core, actors in an extension.
class queue_set {
public:
  virtual ~queue_set() = default;

  virtual submit_queue& queue_for(const call& what, const call_origin& origin) = 0;
  virtual void receive(const frame& in) = 0;
  /// Called before `take_back`, so that nothing more is sent to the dead worker.
  virtual void on_gone(endpoint from, const gone& death) = 0;
  /// This endpoint has dropped its last reference to the object.
  virtual void on_dropped(const object_id&) {}
  /// The `consumer_backlog` has room again.
  virtual void resume() {}
  virtual void abandon(const outcome& result) = 0;
};

}  // namespace troupe::detail
