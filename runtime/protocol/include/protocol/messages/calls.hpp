#pragma once

#include "protocol/messages/objects.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail {

/// Stands for the constructor of a deployed function, which has nothing to construct.
inline constexpr function_id no_function{~std::uint32_t{0}};

/// Any actor answers this at once, with its worker and its concurrency. A durable one gives no worker, since
/// it runs no compiled stage.
inline constexpr function_id locate_function{~std::uint32_t{1}};

/// How a replica takes a call in.
enum class entry_terms : std::uint8_t {
  in_turn,
  if_room,  ///< It is returned unless it can start at once.
  first,    ///< Ahead of the queue, even if the queue is full.
  alone,    ///< Like `first`, and no other call may run beside it.
};

struct call_header {
  std::uint64_t serial = 0;  ///< Unique for the caller.
  function_id function{};
  std::uint32_t depth = 0;
  object_id actor{};  ///< None for a task.
  /// Replaces `function` if that `is_named`, or if the actor's job may run another executable.
  std::string name{};
  /// Set only for a constructor: how many of the actor's calls may run at once.
  std::uint32_t concurrency = 0;
  std::uint64_t items_skipped = 0;  ///< The items that the caller already has.
  std::uint64_t items_allowed = 0;  ///< Counting those skipped; 0 for a call with a single result.
  entry_terms entry{};
  bool is_split = false;  ///< It must yield exactly `items_allowed`.
  group_id group{};       ///< None unless the call is recorded.
  std::string title{};    ///< What users see in place of the function's name.
  /// If set, the serial of the task that was sent just before, whose result is one of the arguments.
  std::uint64_t follows = 0;
  std::uint32_t followed_position = 0;
  /// How many of its arguments other workers will forward. With any, the call is *early*.
  std::uint32_t forwarded = 0;
  bool may_continue = false;  ///< The caller can submit a graph that the call returns.
  buffer cache{};             ///< As in `call`.
  /// For a durable actor: the caller will send no call with a lower serial again.
  std::uint64_t answered_below = 0;
  bool may_suspend = false;  ///< Of a task: it may leave its worker to others while it awaits.
};

struct call_message {
  call_header header{};
  std::vector<value> arguments{};
};

enum class reply_status : std::uint8_t {
  finished,
  failed,
  returned,  ///< Never started: another call holds up the worker, it was recalled, or what it follows failed.
  yielded,   ///< One item; more replies follow.
  /// Never started: the argument at the position in `result` must be recomputed. A task that waited for this
  /// might hold the very resources that recomputing needs.
  lacks_argument,
  started,    ///< From a replica, or for a slow call: if the worker dies, its caller knows what had started.
  continued,  ///< The result is an encoded `returned_graph`.
  suspended,  ///< A task awaits. From now on it needs no lease, and more replies follow.
  resumed,    ///< Its code runs again, and so might be what crashes the worker.
};

/// Where a call's time went. Only a deployment's calls set `queued_us`, `batched_us` and `travel_us`.
struct call_phases {
  std::uint32_t fetch_us = 0;  ///< Fetching large arguments. Part of the call's duration.
  std::uint32_t queued_us = 0;
  std::uint32_t batched_us = 0;  ///< While its replica was free, and waited for more calls.
  std::uint32_t travel_us = 0;   ///< Of the call and its reply.
  std::uint32_t setup_us = 0;    ///< See `setup_timer`. Part of the call's duration.
  std::int64_t waited_ns = 0;    ///< For other calls' results. Part of the call's duration.
};

struct reply_message {
  std::uint64_t serial = 0;
  reply_status status{};
  std::int64_t started_ns = 0;
  std::int64_t duration_ns = 0;
  value result{};
  call_phases phases{};
  std::uint64_t forwarded_hash = 0;  ///< Of an early call: the sum of its forwarded arguments' hashes.
};

/// To a worker: return the call if it has not started, and otherwise cancel it.
struct call_recalled {
  std::uint64_t serial = 0;
  cancel_terms terms{};
};

/// An argument of an early call.
struct forwarding_target {
  endpoint worker{};
  std::uint64_t serial = 0;
  std::uint32_t position = 0;
};

/// To the worker of a call: send its result to another worker too.
struct forwarding_wanted {
  std::uint64_t serial = 0;
  forwarding_target target{};
};

/// To the worker of an early call. Without a result, that call is to be returned.
struct result_forwarded {
  object_id call{};
  std::uint32_t position = 0;
  std::optional<value> result{};
};

/// From a worker. With a `checkpoint`, a retry starts from that value at the next fused stage.
struct fused_stage_finished {
  std::uint64_t serial = 0;
  std::uint32_t index = 0;
  fused_stage figures{};
  std::optional<value> checkpoint{};
};

/// To a worker: raises a call's `items_allowed`.
struct room_made {
  std::uint64_t serial = 0;
  std::uint64_t items_allowed = 0;
};

/// To a worker, before the constructor that makes it a replica and whenever they change.
struct replica_limits {
  std::uint32_t max_ongoing = 1;
  std::uint32_t max_queued = 0;
  std::uint32_t max_batch = 1;
  std::chrono::milliseconds batch_wait{};

  // Load is counted in batch slots. An unbatched call takes a whole batch's worth.
  std::uint32_t load_of(function_id function) const { return is_batched(function) ? 1 : max_batch; }
  std::uint64_t capacity() const { return std::uint64_t{max_ongoing} * max_batch; }
  /// Whether a call of `added` load would overfill the queue of `replicas` replicas with a total of `load`.
  bool is_exceeded(std::uint64_t load, std::uint64_t added, std::size_t replicas = 1) const {
    return load + added > replicas * capacity() + max_queued * added;
  }
};

/// To a replica: return the sender's calls that have not started.
struct calls_reclaimed {};

/// To a worker that several actors share: destroy this one.
struct actor_ended {
  object_id id{};
  bool killed = false;  ///< Otherwise its queued calls run first.
};

/// To a worker, after the constructor of an actor that has a name.
struct actor_named {
  object_id id{};
  std::string name{};
};

/// To a replica, before its constructor: the application that its deployment was started for.
struct application_named {
  std::string name{};
};

/// From a worker to an actor's manager: the actor has ended itself, and is not to be restarted.
struct actor_exited {
  object_id id{};
};

/// The size of the arguments that travel inside messages and not through a store.
inline std::uint64_t inline_bytes_in(std::span<const argument> arguments) {
  std::uint64_t bytes = 0;
  for (const argument& each : arguments) bytes += each.constant.bytes.size();
  return bytes;
}

}  // namespace troupe::detail
