#pragma once

#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <set>

#include "core/calls/extension.hpp"
#include "protocol/messages/causes.hpp"

namespace troupe::detail {

class event_log;

struct deadline_due {};

/// Sees one endpoint's calls through: waits for their arguments, has a submit queue place them, matches the
/// replies, and retries what a dead worker took with it. Every program and worker has one, and so has each
/// node.
class caller {
public:
  /// `actor_queues` and `events` may be null.
  caller(object_table& objects, queue_factory actor_queues, event_log* events = nullptr);
  caller(const caller&) = delete;
  caller& operator=(const caller&) = delete;
  ~caller();

  /// `label` must outlive the call. The result of a call with `items` says only how it ended.
  object submit(call&& what, const call_origin& origin, std::string_view label,
                std::unique_ptr<item_slots> items = {});
  /// Lets the call whose result is `done` yield into these objects too.
  void allow_items(const object& done, std::span<const object> items);
  /// Stops whatever is to resolve the object, in this endpoint or another.
  void cancel(const object& target);

  /// Takes every frame that its endpoint has no other use for.
  void receive(const frame& in, const std::vector<object>& objects);
  /// Passes on the holds that have been dropped since the last time.
  void release_dropped();
  /// Fails every call and every wait.
  void abandon(const failure& cause);
  bool is_idle() const { return unfinished_.empty() && objects_.expects_nothing(); }

  /// What the pending ones among these objects wait for outside this endpoint; none if one may be on its way.
  std::optional<blockage> blockage_of(std::span<const object> objects) const;
  /// Null unless that call is a stream with no room for another item.
  thread_token reader_of_full_stream(std::uint64_t serial) const;

  // For people, in caller_causes.cpp.
  cause cause_of(const object_id& result) const;
  /// The first of these that are pending: one more than are followed.
  std::vector<wait_point> points_for(std::span<const object> objects) const;
  /// Of one job, or by default of all.
  process_activity activity(endpoint job) const;

  // For submit queues, which watch the workers that they send to.
  void send(call_ptr call, endpoint worker, bool by_name = false, entry_terms entry = {});
  void finish(pending_call& call, outcome result);
  void finish_sent(const submit_queue& route, const outcome& result);
  object_table& objects() const { return objects_; }

  void on_argument(pending_call& call, const object& argument);
  void on(endpoint from, const result_cancelled& message);
  void on(endpoint from, const deadline_due& message);
  void on(endpoint from, fused_stage_finished message);

private:
  void settle(pending_call& call, const outcome& result);
  void remind_of(deadline due);
  void on_reply(endpoint worker, reply_message&& reply);
  void recover_argument(const call_ptr& call, std::size_t position);
  void on_item(pending_call& call, value item);
  void finish_items(pending_call& call, const outcome& result);
  void on_gone(endpoint from, const gone& death);
  std::vector<call_ptr> sent_if(function_ref<bool(const pending_call&)> is_wanted) const;

  wait_point point_for(const future_state& pending) const;
  const pending_call* unfinished(const object_id& result) const;
  cause cause_of(const pending_call& call) const;

  object_table& objects_;
  event_log* events_;
  std::unique_ptr<queue_set> tasks_;
  std::unique_ptr<queue_set> actors_;
  boost::unordered_flat_map<std::uint64_t, call_ptr> in_flight_;  ///< By serial.
  std::uint64_t sent_ = 0;
  boost::intrusive::list<pending_call>
      unfinished_;  ///< The oldest first. It must not outlive those that own them.
  std::map<std::pair<deadline, std::uint64_t>, pending_call*> deadlines_;
  deadline next_reminder_ = never;
};

call_timing timing_in(const future_state& result, bool explains_unstarted = false);

}  // namespace troupe::detail
