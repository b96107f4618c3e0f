#include "admin/listings.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "base/time.hpp"

#include "base/machine/credentials.hpp"
#include "base/machine/machine.hpp"
#include "graphengine/shards/loaded_record.hpp"
#include "protocol/messages/load.hpp"
#include "services/scheduling/cluster_view.hpp"

#include "actors/messages/actors.hpp"
#include "admin/survey.hpp"
#include "protocol/messages/store.hpp"

namespace troupe::detail::observing {
namespace {

template <class T>
json or_null(const std::optional<T>& maybe) {
  return maybe ? json(*maybe) : json();
}

std::string or_dash(const std::string& text) {
  return text.empty() ? "-" : text;
}

std::string state_of(const member_status& status) {
  constexpr std::array names{"joining", "alive", "awaited", "lost", "dead"};
  return status.is_alive() && status.node.is_draining ? "draining"
                                                      : names.at(static_cast<std::size_t>(status.state));
}

struct node_figures {
  store_usage store{};
  node_load load{};
  node_room room{};
  bool is_silent = false;
};

void add_node(listing& nodes, const member_status& status, const node_figures& figures) {
  const auto& [store, load, room, is_silent] = figures;
  const node_info node = describe(status.node);
  const bool is_here = status.node.machine == machine_identity();
  std::string resources = node.gpus > 0 ? fmt::format("{}={:g} ", gpu_resource, node.gpus) : "";
  for (const auto& [name, amount] : node.resources)
    resources += name.starts_with(label_prefix) ? name + " " : fmt::format("{}={:g} ", name, amount);
  json fields{{"id", node.id},
              {"address", node.address},
              {"host", status.node.host},
              {"alive", status.is_alive()},
              {"state", is_silent && status.is_alive() ? "silent" : state_of(status)},
              {"head", node.head},
              {"cpus", node.cpus},
              {"gpus", node.gpus},
              {"memory_bytes", node.memory_bytes},
              {"resources", node.resources},
              {"store_bytes", status.node.store_bytes},
              {"store_used_bytes", store.used_bytes},
              {"spilled_bytes", store.spilled_bytes},
              {"store_objects", store.objects},
              {"ever_spilled_bytes", store.ever_spilled_bytes},
              {"cpus_reserved", room.total.cpus() - room.available.cpus()},
              {"gpus_reserved", room.total.amount(gpu_resource) - room.available.amount(gpu_resource)},
              {"processes", load.processes},
              {"load_average", load.load_average},
              {"machine_memory_bytes", load.memory_limit},
              {"machine_memory_used_bytes", load.memory_bytes},
              {"sent_bytes", load.sent_bytes},
              {"received_bytes", load.received_bytes}};
  if (is_here) fields["pid"] = status.node.pid;
  nodes.add({node.id, node.address, node.head && !status.node.is_draining ? "head" : state_of(status),
             is_here ? std::to_string(status.node.pid) : "-", fmt::format("{:g}", node.cpus),
             format_bytes(store.used_bytes) + " of " + format_bytes(status.node.store_bytes),
             format_bytes(store.spilled_bytes), resources},
            std::move(fields));
}

listing list_nodes(head_client& head) {
  std::map<node_id, node_figures> figures;
  for (const auto& [node, store] : survey<store_usage>(head, port::store, usage_wanted{}))
    figures[node].store = store;
  for (const auto& [node, load] : survey<node_load>(head, port::launcher, load_wanted{}))
    figures[node].load = load;
  for (const auto& [node, room] : survey<node_room>(head, port::scheduler, room_wanted{}))
    figures[node].room = room;
  for (const auto& [node, until] : head.silent_nodes()) figures[node].is_silent = true;
  listing nodes{"nodes", {"NODE", "ADDRESS", "STATE", "PID", "CPUS", "STORE", "SPILLED", "RESOURCES"}};
  for (const member_status& each : head.ask<std::vector<member_status>>(port::membership, status_wanted{}))
    add_node(nodes, each, figures[each.node.id]);
  return nodes;
}

listing list_jobs(head_client& head) {
  listing jobs{"jobs", {"JOB", "OWNER", "STATE", "STATUS", "RESTARTS", "STARTED", "RAN", "COMMAND"}};
  for (const job_info& job : head.ask<std::vector<job_info>>(port::jobs, jobs_wanted{})) {
    const json fields = fields_of(job);
    const std::time_t started = job.started_ns / 1'000'000'000;
    jobs.add({job.name, job.owner, job.state, job.status ? std::to_string(*job.status) : "-",
              std::to_string(job.restarts), fmt::format("{:%F %T}", fmt::localtime(started)),
              fields["seconds"].is_null() ? "-" : fmt::format("{:.1f} s", fields["seconds"].get<double>()),
              fmt::to_string(fmt::join(job.arguments, " "))},
             fields);
  }
  return jobs;
}

listing list_actors(head_client& head) {
  auto jobs = job_names(head);
  listing actors{"actors", {"ACTOR", "JOB", "CLASS", "NAME", "NAMESPACE", "STATE", "RESTARTS", "WORKERS"}};
  for (const auto& [node, some] : survey<std::vector<actor_info>>(
           head, supervisor_port, actors_wanted{.count_max = listing::items_max})) {
    actors.note_if_cut(to_string(node), some.size());
    for (const actor_info& each : some) {
      std::vector<std::string> workers(each.workers.size());
      std::ranges::transform(each.workers, workers.begin(),
                             [](endpoint worker) { return to_string(worker); });
      actors.add({to_string(each.id), or_dash(jobs[each.job]), each.label, or_dash(each.name),
                  or_dash(each.name_space), each.state, std::to_string(each.restarts),
                  fmt::to_string(fmt::join(workers, " "))},
                 {{"id", to_string(each.id)},
                  {"job", jobs[each.job]},
                  {"class", each.label},
                  {"name", each.name},
                  {"namespace", each.name_space},
                  {"state", each.state},
                  {"restarts", each.restarts},
                  {"workers", workers}});
    }
  }
  return actors;
}

listing list_graphs(head_client& head) {
  auto jobs = job_names(head);
  // A graph is shown with the first of its actors.
  std::map<std::string, std::pair<endpoint, node_id>> servers;
  for (const auto& [node, some] : survey<std::vector<actor_info>>(
           head, supervisor_port, actors_wanted{.count_max = SIZE_MAX, .only_detached = true})) {
    for (const actor_info& each : some) {
      if (each.name_space == graph::internal::served_name_space && each.state != "dead")
        servers[each.name] = {each.job, node};
    }
  }
  listing graphs{"graphs", {"GRAPH", "JOB", "NODE"}};
  for (std::string shown; const auto& [server, place] : servers) {
    const std::string name = graph::internal::served_name_in(server);
    if (std::exchange(shown, name) == name) continue;
    const auto& [job, node] = place;
    graphs.add({name, jobs[job], to_string(node)},
               {{"name", name}, {"job", jobs[job]}, {"node", to_string(node)}});
  }
  return graphs;
}

listing list_tasks(head_client& head) {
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
  return tasks;
}

}  // namespace

json fields_of(const job_info& job) {
  std::optional<double> seconds;
  if (job.ended_ns || job.state == "running")
    seconds = static_cast<double>(job.ended_ns.value_or(wall_clock_ns()) - job.started_ns) / 1e9;
  return {{"id", job.name},
          {"owner", job.owner},
          {"node", to_string(job.node)},
          {"state", job.state},
          {"status", or_null(job.status)},
          {"reason", job.reason},
          {"restarts", job.restarts},
          {"max_restarts", job.max_restarts},
          {"started", time_text(job.started_ns)},
          {"seconds", or_null(seconds)},
          {"command", job.arguments}};
}

std::string time_text(std::int64_t wall_ns) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(wall_ns / 1'000'000'000)));
}

std::optional<listing> make_listing(head_client& head, std::string_view what) {
  static const std::map<std::string_view, listing (*)(head_client&)> makers{
      {"nodes", list_nodes},
      {"jobs", list_jobs},
      {"actors", list_actors},
      {"graphs", list_graphs},
      {"tasks", list_tasks},
      {"objects", list_objects},
      {"deployments", list_deployments},
      {"applications", list_applications},
      {"requests", list_requests},
      {"pipelines", list_pipelines},
      {"shards", list_shards}};
  const auto found = makers.find(what);
  if (found == makers.end()) return std::nullopt;
  listing made = found->second(head);
  for (const auto& [node, until] : head.silent_nodes())
    made.note(
        fmt::format("node {} does not answer: it is frozen, or its machine is overloaded", to_string(node)));
  return made;
}

}  // namespace troupe::detail::observing
