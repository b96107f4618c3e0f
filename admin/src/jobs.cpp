#include "admin/jobs.hpp"

namespace troupe::detail::observing {

job_calls calls_of(head_client& head, job_activity job, std::size_t events_max) {
  const std::string name = job.name;
  return {std::move(job),
          [&](std::int64_t before) {
            return head.ask<event_page>(port::jobs, events_wanted{{}, name, before});
          },
          events_max};
}

job_calls calls_of(head_client& head, const std::string& job, std::size_t events_max) {
  return calls_of(head, head.ask<job_activity>(port::jobs, activity_wanted{{}, job}), events_max);
}

}  // namespace troupe::detail::observing
