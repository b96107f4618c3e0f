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
struct open_group;

struct call_origin {
  endpoint process{};  ///< Whose calls on an actor it keeps its order with. None in a returned graph.
  job_terms job{};
  std::uint32_t depth = 0;
  bool is_recorded = true;  ///< Applies only if the caller has an event log.
  call_parent parent{};
};

using thread_token = const void*;

/// The result objects for a call's items. The caller creates them in advance; the call may yield no more.
struct item_slots {
  std::deque<object> waiting{};
  std::uint64_t delivered = 0;
  /// The parts of one result are held back until the call has finished, so that no two attempts mix.
  bool together = false;
  std::vector<value> held_back{};
  bool has_thrown = false;  ///< The last attempt threw. The parts yielded before that are valid.
  std::shared_ptr<std::atomic<thread_token>> reader{};  ///< The thread that reads the stream, if known.
  std::uint64_t bytes = 0;                              ///< Of the items so far.
};

struct routing_state {
  deadline ready_at{};
  deadline sent_at{};
  std::int64_t started_ns = 0;  ///< Of this attempt, once its worker has found it slow.
  std::uint32_t load = 0;
  std::uint32_t affinity = 0;
  std::uint8_t times_returned = 0;
  bool has_started = false;
  bool is_in_other_job = false;
  bool has_left_lease = false;  ///< This attempt has been suspended at least once.
  bool is_suspended = false;
};

/// What a caller knows of a call whose arguments are forwarded, and which may run before the caller has them.
struct early_state {
  std::optional<outcome> result{};  ///< Held until its arguments have come, which must be seen first.
  bool is_graph = false;            ///< The result is a `returned_graph`.
  /// The hashes of the arguments that the caller has got, less those that the call ran on.
  std::uint64_t hash_balance = 0;
};

/// What a caller knows of the graph that a call has returned.
struct continuation_state {
  std::vector<std::weak_ptr<future_state>> steps{};  ///< They are cancelled with the call.
  interned_text scope{};
  object output{};  ///< The call's result is this one's. Null if a fused call goes on from it instead.
};

struct pending_call final : listener,
                            boost::intrusive::list_base_hook<>,
                            std::enable_shared_from_this<pending_call> {
  void on_resolved(const object& done) override;
  /// For an attempt that ends without a reply.
  void count_attempt(endpoint on);

  /// Whether the call was cancelled or an argument failed. Submit queues drop such a call when they reach it.
  bool is_settled() const { return result->is_resolved(); }
  bool is_ready() const { return arguments_missing == 0; }
  /// It has run, and only waits for the graph that it returned.
  bool awaits_graph() const { return continued && continued->output; }
  std::uint64_t serial() const { return result->id.serial; }

  caller* owner = nullptr;
  submit_queue* queue = nullptr;
  call_origin origin;
  object result;
  function_id function{};
  bool is_titled = false;  ///< Whether `label` is a title, and not the function's name.
  bool is_fused = false;

  std::string_view label;  ///< Outlives the call.
  call_site site;
  // These are set only if the call is recorded.
  open_group* group = nullptr;
  std::int64_t submitted_ns = 0;
  object_id last_input{};  ///< The one of `arguments` and `after` that was ready last.
  group_id last_input_group{};
  std::vector<argument> arguments;
  std::unique_ptr<std::vector<object>> after;  ///< Null if there are none, which keeps most calls small.
  object actor;
  std::unique_ptr<item_slots> items;
  std::size_t arguments_missing = 0;
  retry_policy tries;  ///< `max_retries` counts the retries that are left.
  int retries_at_first = 0;
  bool reports_unread = false;
  /// It was sent without all its arguments, and has not been returned.
  bool is_sent_ahead = false;
  std::uint16_t backlog_share = 0;  ///< See `consumer_backlog`.
  deadline due = never;
  routing_state routing;
  std::unique_ptr<early_state> early;  ///< Null unless its latest attempt was sent early.
  std::unique_ptr<continuation_state> continued;
  std::unique_ptr<buffer> cache;  ///< Null unless the task is cached.

  // Set while the call is in flight.
  endpoint worker;
  std::uint64_t sent_as = 0;  ///< Greater for a call sent later.
};

using call_ptr = std::shared_ptr<pending_call>;

inline bool is_missing(const argument& given) {
  return given.awaited && !given.awaited->is_resolved();
}

inline const value& value_of(const argument& given) {
  return given.awaited ? given.awaited->result.content : given.constant;
}

}  // namespace troupe::detail
