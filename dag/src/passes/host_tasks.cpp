#include <fmt/format.h>

#include <algorithm>

#include "execution/work.hpp"
#include "passes/passes.hpp"

namespace troupe::detail::dag {
namespace {

/// Each host is a process.
constexpr std::size_t plain_hosts_max = 8;

/// Tasks with the same demand, CPUs aside, take turns among the same hosts.
struct host_group {
  struct host {
    std::size_t number;
    std::shared_ptr<lazy_actor> actor;
  };

  demand needs;
  std::vector<host> hosts{};
  std::size_t turn = 0;
};

void require_unscheduled(const vertex& call) {
  const persistence& tries = work_of(call).what.tries;
  if (tries.deadline_ns == 0 && !tries.retry_exceptions) return;
  throw input_error{
      fmt::format("{}: {} cannot be compiled, since only the scheduler can honour its option {}", call.source,
                  call.name, tries.retry_exceptions ? "retry_exceptions" : "deadline")};
}

}  // namespace

graph host_tasks(const graph& optimized) {
  graph hosted = optimized;
  std::vector<host_group> groups;
  std::size_t host_count = 0;
  for (vertex& each : hosted.vertices) {
    if (is_call(each.kind)) require_unscheduled(each);
    if (each.kind != vertex_kind::task) continue;
    work job = work_of(each);
    // A host lives as long as the plan, so reserving CPUs would starve every other task.
    demand needs = job.what.needs;
    needs.cpus = 0;
    needs.spread = false;
    const auto found = std::ranges::find(groups, needs, &host_group::needs);
    host_group& group = found == groups.end() ? groups.emplace_back(host_group{needs}) : *found;
    // There may be no more of a resource than one task needs.
    if (group.hosts.size() < (needs.resources.empty() ? plain_hosts_max : 1)) {
      actor_spec spec{
          .label = "the host of " + each.name, .needs = needs, .group = job.what.group, .max_restarts = -1};
      group.hosts.push_back({++host_count, std::make_shared<lazy_actor>(std::move(spec))});
    }
    const auto& [number, actor] = group.hosts[group.turn++ % group.hosts.size()];
    job.own_actor = actor;
    job.follows.clear();
    each.placement = fmt::format("in host {}", number);
    set_work(each, std::move(job));
  }
  return hosted;
}

}  // namespace troupe::detail::dag
