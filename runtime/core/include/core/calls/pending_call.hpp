#pragma once

#include <atomic>
#include <boost/intrusive/list_hook.hpp>
#include <deque>
#include <memory>

#include "core/objects/future_state.hpp"
#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {

class caller;
class submit_queue;

/// On whose behalf a call is made.
struct call_origin {
  endpoint process{};
  job_terms job{};
  std::uint32_t depth = 0;
  bool is_recorded = true;  ///< If its caller has an event log.
};

/// Tells the threads of a process apart.
using thread_token = const void*;

/// Where the items of a call go. The caller makes their objects in advance, and the call may yield no more.
struct item_slots {
  std::deque<object> waiting{};
  std::uint64_t delivered = 0;
  /// The parts of one result are held back until the call has finished, so that no two attempts mix.
  bool together = false;
  std::vector<value> held_back{};
  bool has_thrown = false;  ///< Its last attempt ended in an exception, and the parts before that are good.
  std::shared_ptr<std::atomic<thread_token>> reader{};  ///< Of a stream: the thread that reads it, if known.
};

/// What the submit queue of a deployment keeps with a call.
struct routing_state {
  deadline ready_at{};
  deadline sent_at{};
  std::uint32_t load = 0;
  std::uint8_t times_returned = 0;
  bool has_started = false;
};

struct pending_call final : listener,
                            boost::intrusive::list_base_hook<>,
                            std::enable_shared_from_this<pending_call> {
  void on_resolved(const object& done) override;

  /// Cancelled, or failed through an argument. Submit queues drop such a call when they come to it.
  bool is_settled() const { return result->is_resolved(); }
  bool is_ready() const { return arguments_missing == 0; }
  std::uint64_t serial() const { return result->id.serial; }

  caller* owner = nullptr;
  submit_queue* route = nullptr;
  call_origin origin;
  object result;
  function_id function{};
  std::string_view label;  ///< Outlives the call.
  call_site site;
  std::int64_t submitted_ns = 0;  ///< 0 unless it is recorded.
  std::vector<argument> arguments;
  std::unique_ptr<std::vector<object>> after;  ///< Null if there are none, which keeps most calls small.
  object actor;
  std::unique_ptr<item_slots> items;
  std::size_t arguments_missing = 0;
  persistence tries;  ///< With the retries that are left.
  int retries_at_first = 0;
  bool reports_unread = false;
  deadline due = never;
  routing_state routing;

  // While it is in flight.
  endpoint worker;
  std::uint64_t sent_as = 0;  ///< Greater for a call sent later.
};

using call_ptr = std::shared_ptr<pending_call>;

/// An argument's value, once the call is ready.
inline const value& value_of(const argument& given) {
  return given.awaited ? given.awaited->result.content : given.constant;
}

}  // namespace troupe::detail
