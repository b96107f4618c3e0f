#include <fmt/format.h>

#include <algorithm>

#include "binding/work.hpp"
#include "passes/passes.hpp"

namespace troupe::detail::dag {
namespace {

/// Each host actor costs a process, so their number is limited.
constexpr std::size_t plain_hosts_max = 8;

/// Tasks with the same placement and the same kinds of resources share a group's hosts, round robin.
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
  if (work_of(call).what.tries.deadline_ns == 0) return;
  throw input_error{
      fmt::format("{}: {} cannot be compiled, since only the scheduler can honour its option deadline",
                  call.source, call.name)};
}

/// A host lives as long as the plan, so reserving CPUs or memory would starve other tasks.
demand lasting_part_of(demand needs) {
  needs.cpus = 0;
  needs.spread = false;
  needs.resources.erase(memory_resource);
  if (!needs.resources.empty()) needs.near.clear();
  return needs;
}

/// Finds or adds the group for `needs`, and raises the group's resource amounts to cover them.
host_group& group_for(std::vector<host_group>& groups, const demand& needs) {
  const auto found = std::ranges::find_if(groups, [&](const host_group& each) {
    return each.needs.node == needs.node && each.needs.near == needs.near &&
           each.needs.bundle == needs.bundle &&
           std::ranges::equal(each.needs.resources, needs.resources,
                              [](const auto& a, const auto& b) { return a.first == b.first; });
  });
  host_group& group = found == groups.end() ? groups.emplace_back(host_group{needs}) : *found;
  for (auto& [name, amount] : group.needs.resources) amount = std::max(amount, needs.resources.at(name));
  return group;
}

}  // namespace

bool needs_lasting_resources(const vertex& call) {
  return call.kind == vertex_kind::task && !lasting_part_of(work_of(call).what.needs).resources.empty();
}

graph host_tasks(const graph& optimized) {
  std::vector<host_group> groups;
  for (const vertex& each : optimized.vertices) {
    if (is_call(each.kind)) require_unscheduled(each);
    if (each.kind == vertex_kind::task) group_for(groups, lasting_part_of(work_of(each).what.needs));
  }

  graph hosted = optimized;
  std::size_t host_count = 0;
  for (vertex& each : hosted.vertices) {
    if (each.kind != vertex_kind::task) continue;
    work job = work_of(each);
    host_group& group = group_for(groups, lasting_part_of(job.what.needs));
    // A group with resources gets one host, since the cluster may have only enough for one task.
    if (group.hosts.size() < (group.needs.resources.empty() ? plain_hosts_max : 1)) {
      actor_spec spec{.label = "host for " + each.name,
                      .needs = group.needs,
                      .group = job.what.group,
                      .max_restarts = -1};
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
