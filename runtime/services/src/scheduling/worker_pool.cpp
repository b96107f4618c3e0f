#include "scheduling/worker_pool.hpp"

#include <algorithm>
#include <cmath>

namespace troupe::detail {

worker_pool::worker_pool(outbox& out, double cpus)
    : out_{out}, idle_kept_{static_cast<std::size_t>(std::ceil(cpus))}, starting_max_{2 * idle_kept_ + 4} {}

std::optional<endpoint> worker_pool::take(const worker_profile& profile, bool is_for_retriable_tasks) {
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(), [&](const idle_worker& each) {
    return each.profile == profile &&
           (is_for_retriable_tasks || !with_suspended_tasks_.contains(each.worker));
  });
  if (found == idle_.rend()) return std::nullopt;
  const endpoint worker = found->worker;
  idle_.erase(std::next(found).base());
  return worker;
}

void worker_pool::put_back(const worker_profile& profile, endpoint worker) {
  idle_.push_back({profile, worker});
}

void worker_pool::start(const worker_profile& profile, std::size_t count) {
  if (is_making_room()) return;
  auto under_way = static_cast<std::size_t>(
      std::ranges::count_if(starting_, [&](const auto& each) { return each.second == profile; }));
  // Every job may always start one worker, so that a program slow to reach `init` holds up no other job.
  for (; under_way < count && (under_way == 0 || starting_.size() < starting_max_); ++under_way) {
    const endpoint worker{out_.self().node, next_index_++};
    starting_.emplace(worker, profile);
    out_.send(out_.local(port::launcher), worker_wanted{worker, profile});
  }
}

void worker_pool::on_ready(endpoint worker) {
  if (const auto started = starting_.extract(worker)) put_back(started.mapped(), worker);
}

std::optional<worker_profile> worker_pool::on_gone(endpoint worker) {
  with_suspended_tasks_.erase(worker);
  if (const auto started = starting_.extract(worker)) return started.mapped();
  std::erase_if(idle_, [&](const idle_worker& each) { return each.worker == worker; });
  return std::nullopt;
}

void worker_pool::forget_job(endpoint job) {
  std::erase_if(starting_, [&](const auto& each) { return each.second.job == job; });
  std::erase_if(idle_, [&](const idle_worker& each) { return each.profile.job == job; });
}

void worker_pool::age(int ticks) {
  if (is_making_room()) --ticks_until_room_;
  for (idle_worker& each : idle_) ++each.ticks;
  while (has_idle() && (is_making_room() || (has_surplus() && idle_.front().ticks >= ticks))) {
    out_.send(idle_.front().worker, worker_retired{});
    idle_.erase(idle_.begin());
  }
}

}  // namespace troupe::detail
