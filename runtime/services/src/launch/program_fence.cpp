#include "launch/program_fence.hpp"

namespace troupe::detail {
namespace {

constexpr auto fence_check_period = 100ms;

}  // namespace

program_fence::program_fence(outbox& out, std::function<void(const std::string&, bool)> set_paused)
    : out_{out}, set_paused_{std::move(set_paused)}, tick_{out, fence_check_period} {}

void program_fence::add(const std::string& job) {
  if (is_paused_.empty()) out_.send(out_.local(port::membership_agent), fencing_lease_wanted{});
  is_paused_.emplace(job, false);
  tick_.arm();
}

void program_fence::remove(const std::string& job) {
  if (is_paused_.erase(job) > 0 && is_paused_.empty())
    out_.send(out_.local(port::membership_agent), fencing_lease_released{});
}

void program_fence::on(endpoint, const fencing_lease_renewed& message) {
  until_ = deadline{message.until};
  if (out_.machine_time() < until_) check();
}

void program_fence::on(endpoint, const program_fence_tick&) {
  tick_.fired();
  check();
  if (!is_paused_.empty()) tick_.arm();
}

void program_fence::check() {
  const bool runs_out = out_.machine_time() + fence_check_period >= until_;
  for (auto& [job, is_paused] : is_paused_) {
    if (std::exchange(is_paused, runs_out) != runs_out) set_paused_(job, runs_out);
  }
}

}  // namespace troupe::detail
