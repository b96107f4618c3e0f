#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/ids.hpp"
#include "base/release_queue.hpp"
#include "protocol/messages/calls.hpp"
#include "protocol/wire/failure.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail {

struct pending_call;
struct tracked_failure;

class listener {
public:
  virtual ~listener() = default;
  virtual void on_resolved(const object& done) = 0;
};

struct granted_references {
  endpoint granter;
  std::int64_t count;
};

struct dropped_references {
  object_id id;
  std::vector<granted_references> references;
  endpoint unread_by{};      ///< The job, if the object has failed and its creator did not read that.
  bool was_ignored = false;  ///< The object is borrowed and failed, and was only waited for.
};

struct run_record {
  node_id node{};
  int attempts = 0;
  std::int64_t started_ns = 0;
  std::int64_t duration_ns = 0;
  std::vector<fused_stage> fused_stages{};
  std::uint32_t worker_index = 0;
  /// The length of the chain of large values that the call was made from.
  std::uint32_t generation = 0;
  call_phases phases{};
  std::int64_t ready_ns = 0;    ///< When its arguments were ready. 0 unless the call is recorded.
  std::int64_t retried_ns = 0;  ///< Of earlier attempts.
};

/// One process's view of an object. Only its `object_table` changes it.
struct future_state {
  future_state(object_id named, endpoint held_by) : id{named}, holder{held_by} {}
  future_state(future_state&&) = delete;
  ~future_state();

  /// Once true, any thread may read `result` and `run`.
  bool is_resolved() const { return resolved.load(std::memory_order_acquire); }
  /// Records that a resolved object's failure, if any, has been passed on. Safe on any thread.
  void mark_read() const;

  const object_id id;
  const endpoint holder;
  std::atomic<bool> resolved = false;
  /// The value has to be asked for, because another process makes it.
  bool borrowed = false;
  bool is_compiled_output = false;
  bool has_failed_input = false;  ///< Its call did not run for that reason.
  bool has_origin = false;        ///< For a blob: the store has been told what made it.
  /// Whether the result has been read or something depends on it. A mere `wait` does not count.
  mutable std::atomic<bool> is_used = false;
  bool is_awaited = false;    ///< Its failure ends a wait for several objects.
  bool is_cancelled = false;  ///< By this process, as opposed to a call that threw `cancelled_error`.
  group_id made_by{};         ///< Set before anyone else sees the object.
  outcome result;
  run_record run;
  std::shared_ptr<tracked_failure> tracked;

  pending_call* producer = nullptr;
  pending_call* first_consumer = nullptr;  ///< Valid only while the object is pending.
  std::uint32_t consumers = 0;             ///< This process's calls that have had it as an argument.
  std::vector<std::shared_ptr<listener>> listeners;

  /// The references that the directory counts for this process. Empty if the object is unpublished.
  std::vector<granted_references> references;
  std::shared_ptr<release_queue<dropped_references>> drops;
};

inline bool is_stored_elsewhere(const value& content, node_id here) {
  return content.blob && content.blob->id.creator.node != here;
}

/// The value of a resolved object. Throws its error if it failed.
const value& content_of(const future_state& resolved);

}  // namespace troupe::detail
