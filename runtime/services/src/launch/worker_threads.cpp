#include "launch/worker_threads.hpp"

#include <fmt/core.h>

#include "base/time.hpp"

namespace troupe::detail {
namespace {

constexpr auto time_to_end_by_itself = 2s;

}  // namespace

void worker_threads::start(const worker_wanted& wanted, double max_cpus) {
  host_.on_worker_started(wanted.worker);
  try {
    start_({wanted.worker, {wanted.profile.job, max_cpus}, false, wall_clock_ns()});
    jobs_.emplace(wanted.worker, wanted.profile.job);
  } catch (const std::exception& cause) {
    host_.on_worker_ended(wanted.worker, fmt::format("{}{}", never_ran, cause.what()));
  }
}

void worker_threads::end_job(endpoint job) {
  for (const auto& [worker, its_job] : jobs_) {
    if (its_job != job) continue;
    out_.send(worker, job_over{});
    out_.remind(time_to_end_by_itself, worker_killed{worker});
  }
}

void worker_threads::on(endpoint, const worker_killed& message) {
  if (jobs_.contains(message.worker)) out_.send(message.worker, message);
}

void worker_threads::on(endpoint, const worker_hung_up& message) {
  if (jobs_.erase(message.worker) > 0) host_.on_worker_ended(message.worker, "was ended");
}

}  // namespace troupe::detail
