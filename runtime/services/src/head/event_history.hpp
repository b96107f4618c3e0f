#pragma once

#include "head/job_history.hpp"
#include "protocol/messages/events.hpp"

namespace troupe::detail {

/// Records what the jobs' calls did. Each job's events are on disk; only cluster-wide metrics are in memory.
class event_history {
public:
  explicit event_history(job_history& jobs) : jobs_{jobs}, database_{jobs.tables()} {}

  // Call these inside a transaction.
  void on(endpoint from, events_reported message);
  /// Every running job could have had this many CPUs, up to its own limit.
  void offer_cpus(double cpus);
  void limit_cpus(const std::string& job, double cpus);
  /// Interrupts what the job's workers on dead nodes had not finished.
  void on_states_changed(const std::string& job, function_ref<bool(node_id)> is_dead);

  job_activity activity(const std::string& job);
  event_page events(const std::string& job, std::int64_t before);
  std::vector<metric_sample> metrics() const;

private:
  void count(const group_totals& more);
  /// Counts bytes towards the limit on the history's size.
  void charge(const std::string& job, std::int64_t bytes);
  void store(const std::string& job, const group_totals& more);
  void store(const std::string& job, const call_failure& failed);
  void store(const std::string& job, const event_list& kept);
  void store(const std::string& job, endpoint worker, const worker_activity& activity);

  job_history& jobs_;
  database& database_;
  /// Call metrics and reported metrics have separate tables, so that neither crowds the other out.
  metric_table calls_;
  metric_table reported_;
};

}  // namespace troupe::detail
