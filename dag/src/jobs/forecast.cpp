#include "jobs/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace troupe::detail::dag {
namespace {

/// The work of other tasks while one on the critical path was queued, and its own.
struct contention {
  critical_path::stretch held_up;
  std::vector<std::pair<std::int64_t, double>> tasks{};  ///< The start and the work of each.
  double unkept_work_ns = 0;
};

bool takes_cpus(const job_group& group) {
  return group.totals->kind == event_kind::task && group.totals->cpus > 0;
}

/// A dataset starts only a few blocks for each CPU ahead of its reader. So a block without inputs that
/// follows another on the path was waiting for a CPU, although it had not been submitted.
bool follows_by_look_ahead(const critical_path::stretch& next, const critical_path::stretch& earlier,
                           const job_groups& groups) {
  const std::string& scope = groups.find(next.call->group)->totals->scope;
  return scope.starts_with("dataset ") && !next.call->last_input &&
         groups.find(earlier.call->group)->totals->scope == scope;
}

/// Gives each contention the share of `work_ns` that falls in its time.
void spread_work(std::vector<contention>& all, std::int64_t begin_ns, std::int64_t end_ns,
                 std::int64_t work_ns, const auto& add) {
  auto each =
      std::ranges::upper_bound(all, begin_ns, {}, [](const contention& one) { return one.held_up.end_ns; });
  for (; each != all.end() && each->held_up.begin_ns < end_ns && begin_ns < end_ns; ++each) {
    const std::int64_t overlap_ns =
        std::min(end_ns, each->held_up.end_ns) - std::max(begin_ns, each->held_up.begin_ns);
    add(*each, static_cast<double>(work_ns) * static_cast<double>(overlap_ns) /
                   static_cast<double>(end_ns - begin_ns));
  }
}

double makespan_ns(const contention& work, double slots) {
  std::priority_queue<double, std::vector<double>, std::greater<>> ends;
  double last_ns = 0;
  for (const auto& [started_ns, work_ns] : work.tasks) {
    double free_ns = 0;
    if (static_cast<double>(ends.size()) >= slots) {
      free_ns = ends.top();
      ends.pop();
    }
    ends.push(free_ns + work_ns);
    last_ns = std::max(last_ns, free_ns + work_ns);
  }
  return last_ns + work.unkept_work_ns / slots;
}

}  // namespace

std::int64_t forecast_ns(const job_calls& calls, const job_groups& groups, const critical_path& path,
                         double cpus) {
  std::vector<contention> all;
  for (const critical_path::stretch& each : path.stretches) {
    if (!takes_cpus(*groups.find(each.call->group))) continue;
    if (all.empty() || !follows_by_look_ahead(each, all.back().held_up, groups)) {
      all.push_back({each});
      continue;
    }
    critical_path::stretch& joined = all.back().held_up;
    joined.queued_ns += std::exchange(joined.running_ns, each.running_ns) + each.queued_ns;
    joined.end_ns = each.end_ns;
  }
  std::erase_if(all, [](const contention& each) { return each.held_up.queued_ns == 0; });
  std::int64_t longest_ns = 0;
  for (const job_group& group : groups.all()) {
    if (!takes_cpus(group)) continue;
    std::int64_t first_ns = INT64_MAX;
    std::int64_t last_ns = 0;
    for (const call_event* const call : group.kept) {
      if (call->started_ns == 0) continue;
      first_ns = std::min(first_ns, call->started_ns);
      last_ns = std::max(last_ns, call->ended_ns());
      longest_ns = std::max(longest_ns, call->work_ns());
      spread_work(
          all, call->started_ns, call->ended_ns(), call->work_ns(),
          [&](contention& into, double work_ns) { into.tasks.emplace_back(call->started_ns, work_ns); });
    }
    spread_work(all, first_ns, last_ns, group.unkept_work_ns,
                [](contention& into, double work_ns) { into.unkept_work_ns += work_ns; });
  }

  double gain_ns = 0;
  for (contention& each : all) {
    std::ranges::sort(each.tasks);
    const double needed = groups.find(each.held_up.call->group)->totals->cpus;
    const auto slots = [&](double total) { return std::max(std::floor(total / needed), 1.0); };
    gain_ns += std::clamp(makespan_ns(each, slots(calls.activity.cpus)) - makespan_ns(each, slots(cpus)), 0.0,
                          static_cast<double>(each.held_up.queued_ns));
  }
  const std::int64_t elapsed_ns = calls.activity.until_ns - calls.activity.started_ns;
  return std::min(elapsed_ns, std::max<std::int64_t>(elapsed_ns - std::llround(gain_ns), longest_ns));
}

}  // namespace troupe::detail::dag
