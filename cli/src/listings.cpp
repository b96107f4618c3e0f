#include <fmt/chrono.h>
#include <fmt/format.h>

#include "base/time.hpp"
#include "connect.hpp"
#include "listing.hpp"
#include "node/credentials.hpp"
#include "node/machine.hpp"
#include "scheduling/cluster_view.hpp"
#include "store/messages.hpp"
#include "supervision/messages.hpp"
#include "survey.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

/// From each node. It keeps an answer small enough not to delay the node's other messages.
constexpr std::size_t items_max = 10'000;

template <class T>
json or_null(const std::optional<T>& maybe) {
  return maybe ? json(*maybe) : json();
}

std::string or_dash(const std::string& text) {
  return text.empty() ? "-" : text;
}

void note_if_cut(node_id node, std::size_t count, const char* items) {
  if (count == items_max)
    fmt::print(stderr, "troupe: only {} of the {} of node {} are listed\n", count, items, to_string(node));
}

std::map<endpoint, std::string> job_names(head_client& head) {
  std::map<endpoint, std::string> names;
  for (auto& [node, some] : survey<decltype(names)>(head, port::launcher, job_names_wanted{}))
    names.merge(some);
  return names;
}

std::string state_of(const member_status& status) {
  constexpr std::array names{"joining", "alive", "awaited", "lost", "dead"};
  return status.is_alive() && status.node.is_draining ? "draining"
                                                      : names.at(static_cast<std::size_t>(status.state));
}

void add_node(listing& nodes, const member_status& status, const store_usage& store) {
  const node_info node = describe(status.node);
  const bool is_here = status.node.machine == machine_identity();
  std::string resources = node.gpus > 0 ? fmt::format("{}={:g} ", gpu_resource, node.gpus) : "";
  for (const auto& [name, amount] : node.resources) resources += fmt::format("{}={:g} ", name, amount);
  json fields{{"id", node.id},
              {"address", node.address},
              {"host", status.node.host},
              {"alive", status.is_alive()},
              {"state", state_of(status)},
              {"head", node.head},
              {"cpus", node.cpus},
              {"gpus", node.gpus},
              {"memory_bytes", node.memory_bytes},
              {"resources", node.resources},
              {"store_bytes", status.node.store_bytes},
              {"store_used_bytes", store.used_bytes},
              {"spilled_bytes", store.spilled_bytes}};
  if (is_here) fields["pid"] = status.node.pid;
  nodes.add({node.id, node.address, node.head && !status.node.is_draining ? "head" : state_of(status),
             is_here ? std::to_string(status.node.pid) : "-", fmt::format("{:g}", node.cpus),
             format_bytes(store.used_bytes) + " of " + format_bytes(status.node.store_bytes),
             format_bytes(store.spilled_bytes), resources},
            std::move(fields));
}

void add_job(listing& jobs, const job_info& job) {
  std::optional<double> seconds;
  if (job.ended_ns || job.state == "running")
    seconds = static_cast<double>(job.ended_ns.value_or(wall_clock_ns()) - job.started_ns) / 1e9;
  const std::time_t started = job.started_ns / 1'000'000'000;
  jobs.add({job.name, job.owner, job.state, job.status ? std::to_string(*job.status) : "-",
            fmt::format("{:%F %T}", fmt::localtime(started)),
            seconds ? fmt::format("{:.1f} s", *seconds) : "-", fmt::to_string(fmt::join(job.arguments, " "))},
           {{"id", job.name},
            {"owner", job.owner},
            {"node", to_string(job.node)},
            {"state", job.state},
            {"status", or_null(job.status)},
            {"reason", job.reason},
            {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(started))},
            {"seconds", or_null(seconds)},
            {"command", job.arguments}});
}

}  // namespace

int status(const target& cluster, bool json) {
  const target found = resolve(cluster);
  head_client head = connect(found);
  const auto answers = survey<store_usage>(head, port::store, usage_wanted{});
  std::map<node_id, store_usage> stores{answers.begin(), answers.end()};
  listing nodes{"nodes", {"NODE", "ADDRESS", "STATE", "PID", "CPUS", "STORE", "SPILLED", "RESOURCES"}};
  for (const member_status& each : head.ask<std::vector<member_status>>(port::membership, status_wanted{})) {
    add_node(nodes, each, stores[each.node.id]);
  }
  const std::string id = bearer_of(found.credentials).cluster;
  if (!json) fmt::print("Cluster {} at {}\n\n", id, found.address);
  nodes.print(json, {{"cluster", id}, {"address", found.address}});
  return 0;
}

int list_jobs(const target& cluster, bool json) {
  listing jobs{"jobs", {"JOB", "OWNER", "STATE", "STATUS", "STARTED", "RAN", "COMMAND"}};
  for (const job_info& each : connect(cluster).ask<std::vector<job_info>>(port::jobs, jobs_wanted{}))
    add_job(jobs, each);
  jobs.print(json);
  return 0;
}

int list_actors(const target& cluster, bool json) {
  head_client head = connect(cluster);
  auto jobs = job_names(head);
  listing actors{"actors", {"ACTOR", "JOB", "CLASS", "NAME", "NAMESPACE", "STATE", "WORKERS"}};
  for (const auto& [node, some] :
       survey<std::vector<actor_info>>(head, port::supervisor, actors_wanted{.count_max = items_max})) {
    note_if_cut(node, some.size(), "actors");
    for (const actor_info& each : some) {
      std::vector<std::string> workers(each.workers.size());
      std::ranges::transform(each.workers, workers.begin(),
                             [](endpoint worker) { return to_string(worker); });
      actors.add({to_string(each.id), or_dash(jobs[each.job]), each.label, or_dash(each.name),
                  or_dash(each.name_space), each.state, fmt::to_string(fmt::join(workers, " "))},
                 {{"id", to_string(each.id)},
                  {"job", jobs[each.job]},
                  {"class", each.label},
                  {"name", each.name},
                  {"namespace", each.name_space},
                  {"state", each.state},
                  {"workers", workers}});
    }
  }
  actors.print(json);
  return 0;
}

int list_graphs(const target& cluster, bool json) {
  head_client head = connect(cluster);
  auto jobs = job_names(head);
  listing graphs{"graphs", {"GRAPH", "JOB", "NODE"}};
  for (const auto& [node, some] : survey<std::vector<actor_info>>(
           head, port::supervisor, actors_wanted{.count_max = SIZE_MAX, .only_detached = true})) {
    for (const actor_info& each : some) {
      if (each.name_space != "graphs" || each.state == "dead") continue;
      graphs.add({each.name, jobs[each.job], to_string(node)},
                 {{"name", each.name}, {"job", jobs[each.job]}, {"node", to_string(node)}});
    }
  }
  graphs.print(json);
  return 0;
}

int list_tasks(const target& cluster, bool json) {
  head_client head = connect(cluster);
  auto jobs = job_names(head);
  listing tasks{"tasks", {"JOB", "FUNCTION", "STATE", "NODE", "WORKER", "NEEDS"}};
  for (const auto& [node, some] : survey<std::vector<lease_info>>(head, port::scheduler, leases_wanted{})) {
    for (const lease_info& each : some) {
      if (each.purpose != lease_purpose::tasks) continue;
      const std::string worker = each.worker ? to_string(each.worker) : "";
      tasks.add(
          {or_dash(jobs[each.job]), each.label, each.state, to_string(node), or_dash(worker), each.needs},
          {{"job", jobs[each.job]},
           {"function", each.label},
           {"state", each.state},
           {"node", to_string(node)},
           {"worker", worker},
           {"needs", each.needs}});
    }
  }
  tasks.print(json);
  return 0;
}

int list_objects(const target& cluster, bool json) {
  head_client head = connect(cluster);
  std::multimap<std::uint64_t, std::pair<node_id, blob_info>, std::greater<>> by_size;
  for (const auto& [node, some] :
       survey<std::vector<blob_info>>(head, port::store, blobs_wanted{.count_max = items_max})) {
    note_if_cut(node, some.size(), "objects");
    for (const blob_info& each : some) by_size.emplace(each.size, std::pair{node, each});
  }
  listing objects{"objects", {"OBJECT", "SIZE", "NODE", "PLACE", "READERS"}};
  for (const auto& [size, found] : by_size) {
    const auto& [node, each] = found;
    const char* const place = each.in_memory ? "memory" : each.on_disk ? "disk" : "arriving";
    objects.add(
        {to_string(each.id), format_bytes(size), to_string(node), place, std::to_string(each.readers)},
        {{"id", to_string(each.id)},
         {"bytes", size},
         {"node", to_string(node)},
         {"place", place},
         {"readers", each.readers}});
  }
  objects.print(json);
  return 0;
}

}  // namespace troupe::cli
