#include "launch/program_fence.hpp"

namespace troupe::detail {

program_fence::program_fence(outbox& out, std::function<void(const std::string&, deadline)> let_run)
    : out_{out}, let_run_{std::move(let_run)} {}

void program_fence::add(const std::string& job) {
  if (jobs_.empty()) out_.send(out_.local(port::membership_agent), fencing_lease_wanted{});
  jobs_.insert(job);
  let_run_(job, until_);
}

void program_fence::remove(const std::string& job) {
  if (jobs_.erase(job) > 0 && jobs_.empty())
    out_.send(out_.local(port::membership_agent), fencing_lease_released{});
}

void program_fence::on(endpoint, const fencing_lease_renewed& message) {
  until_ = deadline{message.until};
  for (const std::string& job : jobs_) let_run_(job, until_);
}

}  // namespace troupe::detail
