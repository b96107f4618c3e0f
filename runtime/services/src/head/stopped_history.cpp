#include "services/head/stopped_history.hpp"

#include "head/event_history.hpp"

namespace troupe::detail {
namespace {

job_history opened_history(const std::filesystem::path& path) {
  database::check_or_create(path);
  return {path, {}};
}

}  // namespace

job_calls calls_in_history(const std::filesystem::path& database, const std::string& job,
                           std::size_t events_max) {
  job_history jobs = opened_history(database);
  event_history events{jobs};
  job_activity activity = events.activity(job);
  if (activity.state == "running") {
    activity.state = "ended";
    activity.until_ns = activity.started_ns;
    for (const group_totals& group : activity.groups) {
      for (const call_event& each : group.notable)
        activity.until_ns = std::max(activity.until_ns, each.ended_ns());
    }
    for (const call_event& each : activity.running)
      activity.until_ns = std::max(activity.until_ns, each.ended_ns());
  }
  return {std::move(activity), [&](std::int64_t before) { return events.events(job, before); }, events_max};
}

std::vector<job_record> records_in_history(const std::filesystem::path& database, const std::string& job) {
  return opened_history(database).records(job);
}

}  // namespace troupe::detail
