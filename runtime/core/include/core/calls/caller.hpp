#pragma once

#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <set>

#include "core/calls/consumer_backlog.hpp"
#include "core/calls/extension.hpp"
#include "core/calls/round_trips.hpp"
#include "protocol/messages/causes.hpp"

namespace troupe::detail {

class event_log;

struct deadline_due {};

/// Manages one endpoint's calls: waits for their arguments, has a submit queue place them, matches the
/// replies, and retries the calls of a dead worker. Every program, worker and node has one.
class caller {
public:
  /// `actor_queues` and `events` may be null.
  caller(object_table& objects, queue_factory actor_queues, event_log* events = nullptr);
  caller(caller&&) = delete;
  ~caller();

  /// `label` must outlive the call. The result of a call with `items` says only how it ended.
  object submit(call&& what, const call_origin& origin, std::string_view label,
                std::unique_ptr<item_slots> items = {});
  /// Lets the call whose result is `done` yield into these objects too.
  void allow_items(const object& done, std::span<const object> items);
  /// Stops whatever is to resolve the object, in this endpoint or another.
  void cancel(const object& target, cancel_terms terms = {});

  /// Handles the frames that no other part of the endpoint has handled.
  void receive(const frame& in, const std::vector<object>& objects);
  /// Releases the references that have been dropped since the last call.
  void release_dropped();
  void abandon(const failure& cause);
  /// How many continuations have been returned to this caller.
  std::uint64_t graphs_received() const { return graphs_received_; }
  bool is_abandoned() const { return is_abandoned_; }
  bool is_idle() const { return unfinished_.empty() && objects_.expects_nothing(); }

  /// What the pending `objects` wait for outside this endpoint. None if any of them may be making progress.
  std::optional<blockage> blockage_of(std::span<const object> objects) const;
  /// The thread that reads the call's stream, or null unless that stream is full.
  thread_token reader_of_full_stream(std::uint64_t serial) const;

  // Explanations for users, defined in caller_causes.cpp.
  cause cause_of(const object_id& result) const;
  /// The wait points of the first pending objects, at most `causes_followed_max + 1`.
  std::vector<wait_point> points_for(std::span<const object> objects) const;
  /// The calls of `job`, or of all jobs if `job` is none.
  process_activity activity(endpoint job) const;

  // For submit queues, which watch the workers that they send to.
  /// A call that is not ready either `is_sent_ahead` behind its producer, or is early.
  void send(call_ptr call, endpoint worker, bool by_name = false, entry_terms entry = {},
            std::uint64_t answered_below = 0);
  /// An early call must be its submit queue's only one at the worker, since it starts out of turn.
  bool may_send_early(const pending_call& call, endpoint worker) const;
  void finish(pending_call& call, outcome result);
  void finish_sent(const submit_queue& queue, const outcome& result);
  object_table& objects() const { return objects_; }
  consumer_backlog& backlog() { return backlog_; }
  /// Null if nothing is recorded.
  event_log* events() const { return events_; }

  void on_argument(pending_call& call, const object& argument);
  void on(endpoint from, const result_cancelled& message);
  void on(endpoint from, const deadline_due& message);
  void on(endpoint from, fused_stage_finished message);

private:
  void settle(pending_call& call, const outcome& result, cancel_terms terms = {});
  void ask_for_forwarding(const pending_call& call);
  /// Call once an early call has both its result and its arguments.
  void finish_early(pending_call& call);
  void set_deadline(pending_call& call, deadline due);
  void remind_of(deadline due);
  /// Whether the death of its worker costs the call an attempt, and that was its last.
  bool has_died_for_good(pending_call& call, std::size_t earlier, bool is_alone, endpoint worker,
                         const gone& death);

  // Continuations, defined in caller_continuations.cpp.
  void continue_call(const call_ptr& call, const value& encoded);
  object submit_graph(const pending_call& parent, const object_id& parent_id, returned_graph& graph,
                      continuation_state& into);
  void on_graph_ended(pending_call& call);
  void cancel_graph(continuation_state& graph);

  void on_reply(endpoint worker, reply_message&& reply);
  void recover_argument(const call_ptr& call, std::size_t position);
  void on_item(pending_call& call, value item);
  void expect_item(pending_call& call, future_state& item);
  void finish_items(pending_call& call, const outcome& result);
  void on_gone(endpoint from, const gone& death);
  std::vector<call_ptr> sent_if(function_ref<bool(const pending_call&)> is_wanted) const;

  wait_point point_for(const future_state& pending) const;
  const pending_call* unfinished(const object_id& result) const;
  cause cause_of(const pending_call& call) const;

  object_table& objects_;
  event_log* events_;
  consumer_backlog backlog_{objects_.out()};
  round_trips round_trips_{objects_.out()};
  std::unique_ptr<queue_set> tasks_;
  std::unique_ptr<queue_set> actors_;
  boost::unordered_flat_map<std::uint64_t, call_ptr> in_flight_;  ///< By serial.
  std::uint64_t sent_ = 0;
  std::uint64_t graphs_received_ = 0;
  boost::intrusive::list<pending_call> unfinished_;  ///< Oldest first. Must not outlive the calls' owners.
  std::map<std::pair<deadline, std::uint64_t>, pending_call*> deadlines_;
  deadline next_reminder_ = never;
  std::vector<std::weak_ptr<future_state>> to_cancel_;  ///< Graphs nest to any depth, so nothing recurses.
  bool is_abandoned_ = false;
};

call_timing timing_in(const future_state& result, bool explains_unstarted = false);

}  // namespace troupe::detail
