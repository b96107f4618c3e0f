#pragma once

#include "core/calls/event_log.hpp"
#include "job_records.hpp"
#include "session_core.hpp"

namespace troupe::detail {

/// Sends a job's events and records to the head. A private node has no head, and keeps only the events.
class job_reporter {
public:
  job_reporter(session_core& core, bool has_head);

  bool keeps_records() const { return records_.has_value(); }
  /// Null if events are off. Use it under the lock.
  event_log* events() const { return events_.get(); }

  // These take the lock.
  void with_events(function_ref<void(event_log&)> use);

  void record(const std::string& key, object record);
  void record_once(const std::string& key, const value& record);

  // These are called under the lock.
  /// This thread has waited for `last`'s result, or without one for a value's bytes.
  void on_waited(const future_state* last, std::int64_t started_ns);
  void on_timed_out(std::int64_t started_ns) const {
    if (events_ && this_call) this_call->phases.waited_ns += wall_clock_ns() - started_ns;
  }
  void flush_events();
  void flush_records();
  bool receive(const frame& in);

private:
  session_core& core_;
  std::unique_ptr<event_log> events_;
  std::optional<job_records> records_;
};

}  // namespace troupe::detail
