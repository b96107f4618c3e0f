// The random job's placement groups, whose nodes are lost and drained under them.

#include "actors/messages/actors.hpp"
#include "job.hpp"
#include "job_functions.hpp"

namespace troupe::simulation {
namespace {

std::ptrdiff_t nodes_in_reach(const cluster& nodes, node_id without) {
  return std::ranges::count_if(nodes.nodes(), [&](const auto& each) {
    return each->id() != without && nodes.is_linked(nodes.head().id(), each->id());
  });
}

/// `used` has the nodes on which each of two bundles has run tasks. A bundle leaves only a lost or drained
/// one.
void require_strategy(const cluster& nodes, placement strategy, const std::array<std::set<node_id>, 2>& used,
                      node_id drained) {
  std::array<std::set<node_id>, 2> kept = used;
  for (std::set<node_id>& each : kept) {
    std::erase_if(each,
                  [&](node_id node) { return node == drained || !nodes.is_linked(nodes.head().id(), node); });
    require(each.size() <= 1, "a bundle stays on a node that is well");
  }
  if (kept[0].empty() || kept[1].empty()) return;
  require(strategy != placement::strict_pack || kept[0] == kept[1], "strict_pack moves together");
  require(strategy != placement::strict_spread || kept[0] != kept[1], "strict_spread keeps apart");
}

}  // namespace

script<std::vector<random_job::promise>> random_job::call_in_group(process& program, placement_group group,
                                                                   object actor, double cpus,
                                                                   std::ptrdiff_t nodes_needed,
                                                                   node_id drained) {
  // An odd seed makes a small result. A large one that is lost is made again, which needs its bundle too.
  const std::uint64_t odd = nodes_needed > 1 ? 1 : 0;
  std::vector<promise> results;
  for (const bundle_ref& bundle : group) {
    results.push_back(submit_task(program, nullptr, {world_.below(UINT64_MAX) | odd}, {},
                                  {.cpus = cpus, .node = bundle.node, .bundle = bundle.name}, bundle.group));
    ++seen_["bundles"];
  }
  results.push_back(call_actor(program, nullptr, actor));
  // A drained node keeps the bundles that it has, but takes no lost one.
  const node_id closed = faults_.lost_nodes > 0 ? drained : node_id{};
  const auto is_pending = [](const promise& each) { return !each.result->is_resolved(); };
  while (std::ranges::any_of(results, is_pending) && nodes_in_reach(*cluster_, closed) >= nodes_needed)
    co_await program.sleep(2ms);
  if (nodes_in_reach(*cluster_, closed) >= nodes_needed) co_return results;

  // The group would wait for ever for a node to join.
  for (const promise& each : results) program.calls().cancel(each.result);
  program.request(program.local(supervisor_port), actor_killed{.id = actor->id});
  co_return {};
}

script<> random_job::use_group(process& program) {
  // The job's limit is checked by counting tasks, so there each takes a whole CPU.
  const double cpus = max_cpus_ > 0 ? 1 : 0.5;
  const auto strategy = static_cast<placement>(world_.below(4));
  if (max_cpus_ > 0 && strategy == placement::strict_pack) co_return {};
  const group_wanted wanted{
      .job = program.job(), .bundles = std::vector<demand>(2, {.cpus = cpus}), .options = {strategy}};
  const object reply = program.request(program.local(port::placer), wanted);
  placement_group group;
  try {
    group = decode<placement_group>(co_await program.get(nullptr, reply));
  } catch (const error& thrown) {
    excuse(thrown, {});
    co_return {};
  }
  const object actor = program.objects().create_managed(program.local(supervisor_port));
  actor_wanted resident{actor->id, program.job(), 0, {.group = group[0].group, .max_restarts = -1}};
  resident.spec.needs = {.cpus = 0, .node = group[0].node, .bundle = group[0].name};
  program.objects().send(program.local(supervisor_port), resident);

  const std::ptrdiff_t nodes_needed = strategy == placement::strict_spread || cpus == 1 ? 2 : 1;
  const endpoint membership = program.local(port::membership);
  std::array<std::set<node_id>, 2> used;
  node_id drained{};
  bool is_still_there = false;
  for (std::uint64_t rounds = 1 + world_.below(4); rounds > 0 || is_still_there; rounds -= rounds > 0) {
    const std::vector<promise> results =
        co_await call_in_group(program, group, actor, cpus, nodes_needed, drained);
    if (results.empty()) break;
    is_still_there = false;
    for (std::size_t index = 0; index < results.size(); ++index) {
      const object& result = results[index].result;
      require(index == 2 || !result->result.failed, "a task with retries follows its bundle");
      co_await check(program, nullptr, results[index]);
      if (result->result.failed) continue;
      used[index % 2].insert(result->run.node);
      if (to_string(result->run.node) != group[index % 2].node) ++seen_["calls in moved bundles"];
      is_still_there |= result->run.node == drained && nodes_in_reach(*cluster_, drained) >= nodes_needed;
    }
    require_strategy(*cluster_, strategy, used, drained);

    // While a bundle leaves, tasks in its two places may exceed the job's limit.
    const node_id first = results[0].result->run.node;
    if (drained == node_id{} && max_cpus_ == 0 && first != program.self().node && world_.one_in(2)) {
      program.request(membership, drain_wanted{{}, drained = first});
      is_still_there = true;
      ++seen_["drained bundles"];
    }
    co_await program.sleep(world_.about(is_still_there ? 50ms : 2ms));
  }
  if (drained == node_id{}) co_return {};
  const object undone = program.request(membership, drain_wanted{{}, drained, false});
  const std::function<bool()> is_undone = [&] { return undone->is_resolved(); };
  co_await program.until(is_undone);
  co_return {};
}

}  // namespace troupe::simulation
