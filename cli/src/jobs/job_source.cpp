#include "jobs/job_source.hpp"

#include "admin/connect.hpp"
#include "admin/serving.hpp"
#include "base/machine/home.hpp"
#include "services/head/stopped_history.hpp"

namespace troupe::cli {

using namespace detail;

job_source::job_source(const observing::target& cluster) {
  if (cluster.address.empty() || cluster.address == "auto") {
    const home state;
    const auto known = state.identity();
    const bool is_elsewhere = known && known->listen.empty();
    if (!is_elsewhere && exists(state.database()) &&
        std::ranges::none_of(state.running_nodes(), &local_node::head))
      database_ = state.database();
  }
  if (database_.empty()) head_.reset(new head_client{observing::connect(cluster)});
}

std::vector<job_record> job_source::records(const std::string& job) {
  if (!head_) return records_in_history(database_, job);
  if (observing::job_meant_by(*head_, job) != job) {
    if (auto live = observing::records_of_application(*head_, job)) return std::move(*live);
  }
  return head_->ask<std::vector<job_record>>(port::jobs, records_wanted{.job = job});
}

job_calls job_source::calls(const std::string& job, std::size_t events_max) {
  return head_ ? observing::calls_of(*head_, observing::job_meant_by(*head_, job), events_max)
               : calls_in_history(database_, job, events_max);
}

}  // namespace troupe::cli
