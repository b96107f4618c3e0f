#pragma once

#include "core/calls/event_log.hpp"
#include "job_records.hpp"
#include "session_core.hpp"

namespace troupe::detail {

/// Sends a job's events and records to the head. It does nothing on a private node, which has no head.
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
  void flush_events();
  void flush_records();
  bool receive(const frame& in);

private:
  session_core& core_;
  std::unique_ptr<event_log> events_;
  std::optional<job_records> records_;
};

}  // namespace troupe::detail
