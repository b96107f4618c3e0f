#include "jobs/job_source.hpp"

#include "admin/connect.hpp"
#include "admin/serving.hpp"
#include "base/machine/home.hpp"
#include "services/head/stopped_history.hpp"

namespace troupe::cli {

using namespace detail;

job_source::job_source(const observing::target& cluster) {
  if (observing::is_stopped(cluster) && exists(home{}.database())) {
    database_ = home{}.database();
  } else {
    head_.reset(new head_client{observing::connect(cluster)});
  }
}

std::vector<job_record> job_source::records(const std::string& job) {
  if (!head_) return records_in_history(database_, job);
  if (meant_by(job) != job) {
    if (auto live = observing::records_of_application(*head_, job)) return std::move(*live);
  }
  return head_->ask<std::vector<job_record>>(port::jobs, records_wanted{.job = job});
}

// Finding an application asks every node.
const std::string& job_source::meant_by(const std::string& name) {
  if (!meanings_.contains(name)) meanings_.emplace(name, observing::job_meant_by(*head_, name));
  return meanings_.at(name);
}

job_calls job_source::calls(const std::string& job, std::size_t events_max) {
  return head_ ? observing::calls_of(*head_, meant_by(job), events_max)
               : calls_in_history(database_, job, events_max);
}

}  // namespace troupe::cli
