#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "calls/lane.hpp"

namespace troupe::detail {

/// Sees one endpoint's calls through: waits for their arguments, has a lane place them, matches the replies,
/// and retries what a dead worker took with it. Every program and worker has one, and so has each node.
class caller {
public:
  explicit caller(object_table& objects);

  /// `label` must outlive the call.
  object submit(call what, const call_origin& origin, std::string_view label);
  /// Ends a pending result with `result`. Its call is recalled if it has been sent.
  void settle(const object& target, const outcome& result);

  /// Takes every frame that its endpoint has no other use for.
  void receive(const frame& in, const std::vector<object>& objects);
  /// Passes on the holds that have been dropped since the last time.
  void release_dropped();
  /// Fails every call and every wait.
  void abandon(const failure& cause);

  bool is_idle() const { return unfinished_ == 0 && objects_.expects_nothing(); }

  // For lanes.
  void send(call_ptr call, endpoint worker);
  void finish(pending_call& call, outcome result);
  object_table& objects() const { return objects_; }

  void on_argument(pending_call& call, const object& argument);

private:
  void on_reply(endpoint worker, reply_message reply);
  void on_gone(endpoint from, const gone& death);

  object_table& objects_;
  std::unique_ptr<lane_set> tasks_;
  std::unique_ptr<lane_set> actors_;
  std::unordered_map<endpoint, std::deque<call_ptr>> in_flight_;  ///< In the order sent.
  std::size_t unfinished_ = 0;
};

call_timing timing_in(const cell& result);

}  // namespace troupe::detail
