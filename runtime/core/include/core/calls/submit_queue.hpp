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
  /// Its arguments are there, or it has been settled while it waited for them. Once for every call.
  virtual void advance(const call_ptr& call) = 0;
  /// A call that was sent has ended.
  virtual void completed(const pending_call& call, endpoint worker, const reply_message& reply) = 0;
  /// A ready call that is still queued is about to be settled.
  virtual void withdraw(pending_call&) {}
  /// These were sent, but must be sent again. They are in their first order.
  virtual void take_back(endpoint worker, std::span<const call_ptr> calls) = 0;

  /// Of a call that was sent to a worker which has died, behind `earlier` others that have no reply either.
  virtual bool may_have_started(const pending_call&, std::size_t earlier) const { return earlier == 0; }
  /// The error of a call whose worker died under it.
  virtual failure death_of(const pending_call& call, endpoint worker, const gone& death) const = 0;
  /// Fills in what the submit queue keeps for all its calls.
  virtual void describe(call&) const {}
  /// For a ready call that is still queued: adds what holds it up, which may be an earlier call's result.
  virtual void add_blockers(const pending_call& call, std::vector<wait_point>& points,
                            std::vector<object>& results) const = 0;
};

/// The submit queues of one kind of call. runtime/ has those of tasks, and actors/ adds those of actors.
class queue_set {
public:
  virtual ~queue_set() = default;

  virtual submit_queue& queue_for(const call& what, const call_origin& origin) = 0;
  virtual void receive(const frame& in) = 0;
  /// Comes before `take_back`, so that nothing more is sent to the dead.
  virtual void on_gone(endpoint from, const gone& death) = 0;
  /// This endpoint holds the object no longer.
  virtual void on_dropped(const object_id&) {}
  /// Fails every queued call.
  virtual void abandon(const outcome& result) = 0;
};

}  // namespace troupe::detail
