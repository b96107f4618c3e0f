#pragma once

#include <unordered_map>

#include "protocol/messages/events.hpp"

namespace troupe::detail {

/// All that is recorded of a job's calls, put together for reading.
class job_calls {
public:
  /// `page_before` answers an `events_wanted`. Reading stops soon after `events_max` events.
  job_calls(job_activity whole, function_ref<event_page(std::int64_t)> page_before,
            std::size_t events_max = SIZE_MAX);

  /// Null for a group of another job, or of a process that died before it reported.
  const group_totals* group(group_id id) const;
  /// Takes any id of the call's result. Null if the call's event is not kept.
  const call_event* call(const object_id& id) const;
  event_kind kind_of(const call_event& event) const { return group(event.group)->kind; }

  job_activity activity;
  std::vector<call_event> events;  ///< One for each call. A running call has its duration so far.
  std::vector<call_link> links;    ///< Without aliases.

private:
  void add(call_event event);
  void add_notable();
  void add_running();

  std::unordered_map<group_id, std::size_t> groups_;
  std::unordered_map<object_id, std::size_t> calls_;
};

}  // namespace troupe::detail
