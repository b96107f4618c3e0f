#pragma once

#include "head/job_history.hpp"
#include "protocol/messages/events.hpp"

namespace troupe::detail {

/// Records what the jobs' calls did. Each job's events are on disk; only cluster-wide metrics are in memory.
class event_history {
public:
  event_history(outbox& out, job_history& jobs) : out_{out}, jobs_{jobs}, database_{jobs.tables()} {}

  /// Call this overload inside a transaction.
  void on(endpoint from, events_reported message);

  void on(endpoint from, const activity_wanted& message);
  void on(endpoint from, const events_wanted& message);
  void on(endpoint from, const metrics_wanted& message);

private:
  void count(const function_totals& more);
  void store(const std::string& job, function_totals more);
  void store(const std::string& job, const call_failure& failed);
  void store_events(const std::string& job, const event_batch& batch);

  outbox& out_;
  job_history& jobs_;
  database& database_;
  /// Call metrics and reported metrics have separate tables, so that neither crowds the other out.
  metric_table calls_;
  metric_table reported_;
};

}  // namespace troupe::detail
