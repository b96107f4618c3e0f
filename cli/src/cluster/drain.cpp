#include <fmt/format.h>

#include <set>
#include <thread>

#include "connect.hpp"
#include "deployments/messages.hpp"
#include "objects/directory.hpp"
#include "store/messages.hpp"
#include "survey.hpp"
#include "troupe/cluster.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr auto polling_interval = 100ms;
/// Most things move within this time, and are not worth a line.
constexpr auto quiet_time = 2s;

std::vector<member_status> all_nodes(head_client& head) {
  return head.ask<std::vector<member_status>>(port::membership, status_wanted{});
}

member_status find_node(head_client& head, const std::string& wanted) {
  std::vector<member_status> found = all_nodes(head);
  std::erase_if(found, [&](const member_status& each) {
    const member& node = each.node;
    return each.state == member_state::dead || wanted.empty() ||
           !(to_string(node.id).starts_with(wanted) || node.address == wanted || node.host == wanted ||
             address::parse(node.address).host == wanted);
  });
  if (found.size() == 1) return found.front();
  if (found.empty())
    throw input_error{fmt::format("there is no living node '{}': see `troupe status`", wanted)};
  throw input_error{fmt::format("'{}' fits several nodes, such as {} and {}: give an id", wanted,
                                to_string(found[0].node.id), to_string(found[1].node.id))};
}

std::set<std::string> what_remains_on(head_client& head, node_id node) {
  std::set<std::string> remaining;
  for (const lease_info& each : head.ask<std::vector<lease_info>>(node, port::scheduler, leases_wanted{})) {
    if (each.state != "waiting")
      remaining.insert(each.purpose == lease_purpose::tasks ? "task " + each.label : each.label);
  }
  for (const job_info& each : head.ask<std::vector<job_info>>(port::jobs, jobs_wanted{})) {
    if (each.node == node && each.state == "running" && !each.is_forked)
      remaining.insert("the program of job " + each.name);
  }
  // What a node looks after ends with it, wherever that runs. A job of its own comes back as a whole.
  for (const actor_info& each :
       head.ask<std::vector<actor_info>>(node, port::supervisor, actors_wanted{{}, SIZE_MAX})) {
    if (each.state == "dead") continue;
    if (each.detached && !each.may_restart)
      remaining.insert(fmt::format("the detached actor '{}'", each.name));
    if (!each.detached && each.job.node != node)
      remaining.insert("actor " + each.label + ", which was made there");
  }
  for (const deployment_info& each :
       head.ask<std::vector<deployment_info>>(node, port::controller, deployments_wanted{})) {
    if (!each.placed.death && each.placed.job.node != node)
      remaining.insert("deployment " + each.placed.label + ", which was made there");
  }
  if (remaining.empty() && head.ask<std::int64_t>(node, port::directory, pending_counted{}) > 0)
    remaining.insert("the results of calls that were made there");
  return remaining;
}

void await_departures(head_client& head, node_id node, const drain_options& options) {
  const deadline began = steady::now();
  for (std::set<std::string> said;; std::this_thread::sleep_for(polling_interval)) {
    const std::set<std::string> remaining = what_remains_on(head, node);
    if (remaining.empty()) return;
    const std::string listed = fmt::to_string(fmt::join(remaining, ", "));
    if (steady::now() - began >= std::chrono::duration<double>{options.timeout_seconds}) {
      if (options.force) return fmt::print(stderr, "troupe: giving up on {}\n", listed);
      throw error{
          fmt::format("node {} takes no new work, but still has {}. Drain it again, with --force to end "
                      "those, or with --undo",
                      to_string(node), listed)};
    }
    if (steady::now() - began >= quiet_time && std::exchange(said, remaining) != remaining)
      fmt::print(stderr, "troupe: waiting for {}\n", listed);
  }
}

/// The one whose store has most room.
node_id choose_heir(head_client& head, node_id leaving) {
  const auto answers = survey<store_usage>(head, port::store, usage_wanted{});
  std::map<node_id, store_usage> stores{answers.begin(), answers.end()};
  const auto rank = [&](const member_status& each) {
    const store_usage& store = stores[each.node.id];
    return std::tuple{each.is_alive() && each.node.id != leaving, !each.node.is_draining,
                      store.capacity_bytes - store.used_bytes};
  };
  return std::ranges::max(all_nodes(head), {}, rank).node.id;
}

node_id hand_objects_over(head_client& head, node_id leaving) {
  handover_wanted handover{.heir = choose_heir(head, leaving)};
  for (const auto& [node, names] :
       survey<std::map<endpoint, std::string>>(head, port::launcher, job_names_wanted{})) {
    for (const auto& [job, name] : names) {
      if (job.node == node && node != leaving) handover.jobs.push_back(job);
    }
  }
  head.ask<std::monostate>(leaving, port::store, handover);
  head.ask<std::monostate>(leaving, port::directory, handover);
  return handover.heir;
}

int declare_ended(head_client& head, node_id lost, bool force) {
  if (!force) {
    throw error{fmt::format(
        "node {} is out of reach, so nothing can be moved off it. If it is off for certain, --force says so",
        to_string(lost))};
  }
  head.ask<std::monostate>(port::membership, dismissal_wanted{.node = lost});
  fmt::print("Node {} counts as ended.\n", to_string(lost));
  return 0;
}

}  // namespace

int drain(const target& cluster, const drain_options& options) {
  head_client head = connect(cluster);
  const member_status found = find_node(head, options.node);
  const node_id node = found.node.id;
  if (!found.is_alive()) return declare_ended(head, node, options.force);
  head.ask<std::monostate>(port::membership, drain_wanted{{}, node, !options.undo});
  if (options.undo) {
    fmt::print("Node {} takes work again.\n", to_string(node));
    return 0;
  }
  await_departures(head, node, options);
  if (found.node.head) {
    fmt::print("Drained node {}. It goes on as the head, and takes no work until --undo.\n", to_string(node));
    return 0;
  }
  const node_id heir = hand_objects_over(head, node);
  head.ask<std::monostate>(port::membership, dismissal_wanted{{}, node, heir});
  fmt::print("Drained and stopped node {}. Its objects are on node {}.\n", to_string(node), to_string(heir));
  return 0;
}

}  // namespace troupe::cli
