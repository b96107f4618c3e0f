#include "admin/metrics.hpp"

#include "admin/listings.hpp"
#include "protocol/messages/events.hpp"

namespace troupe::detail::observing {
namespace {

/// A field of a listing, as a metric. It is a counter if its name ends in `_total`.
struct field_metric {
  const char* field;
  std::string_view name;
  const char* help;
  double unit = 1;
};

constexpr std::array node_metrics{
    field_metric{"cpus", "scheduler_cpus", "CPUs of the node"},
    field_metric{"cpus_reserved", "scheduler_cpus_reserved",
                 "CPUs that tasks, actors and placement groups hold"},
    field_metric{"gpus", "scheduler_gpus", "GPUs of the node"},
    field_metric{"gpus_reserved", "scheduler_gpus_reserved",
                 "GPUs that tasks, actors and placement groups hold"},
    field_metric{"processes", "node_processes", "Programs and workers that the node has started"},
    field_metric{"load_average", "node_load", "The machine's load average over a minute"},
    field_metric{"machine_memory_used_bytes", "node_memory_used_bytes", "Of the machine or container"},
    field_metric{"store_bytes", "store_capacity_bytes", "Size of the object store"},
    field_metric{"store_used_bytes", "store_used_bytes", "Of the object store"},
    field_metric{"store_objects", "store_objects", "Objects in the store or spilled from it"},
    field_metric{"spilled_bytes", "store_spilled_bytes", "Objects that are on disk"},
    field_metric{"ever_spilled_bytes", "store_spill_written_bytes_total",
                 "Objects that were written to disk"},
    field_metric{"sent_bytes", "transport_sent_bytes_total", "To other nodes and to commands"},
    field_metric{"received_bytes", "transport_received_bytes_total", "From other nodes and from commands"}};

constexpr std::array deployment_metrics{
    field_metric{"replicas", "deployment_replicas", "Replicas that are up"},
    field_metric{"replicas_wanted", "deployment_replicas_wanted", "Replicas that there should be"},
    field_metric{"replica_failures", "deployment_replica_failures_total",
                 "Replicas that crashed, or failed to start or a check"},
    field_metric{"load", "deployment_load", "Calls that are running or queued"},
    field_metric{"calls", "deployment_calls_total", "Calls that have ended"},
    field_metric{"failed", "deployment_failed_calls_total", "Those of them that failed"},
    field_metric{"refused", "deployment_refused_calls_total", "Calls that met a full queue"},
    field_metric{"p50_ms", "deployment_median_latency_seconds", "Over the last 10 s", 1e-3},
    field_metric{"p99_ms", "deployment_p99_latency_seconds", "Over the last 10 s", 1e-3}};

constexpr std::array route_metrics{
    field_metric{"calls", "http_requests_total", "Requests that have ended"},
    field_metric{"failed", "http_failed_requests_total", "Those of them that failed"},
    field_metric{"refused", "http_refused_requests_total", "Requests that got 503"},
    field_metric{"p50_ms", "http_median_latency_seconds", "Over the last 10 s", 1e-3},
    field_metric{"p99_ms", "http_p99_latency_seconds", "Over the last 10 s", 1e-3}};

std::string label_text(const json& field) {
  return field.is_string() ? field.get<std::string>() : field.dump();
}

void add_fields(metric_table& table, std::span<const field_metric> metrics, const json& item,
                const metric_labels& labels) {
  for (const auto& [field, name, help, unit] : metrics) {
    table.add({name.ends_with("_total") ? metric_kind::counter : metric_kind::gauge,
               fmt::format("troupe_{}", name), help, labels, item.at(field).get<double>() * unit});
  }
}

void add_states(metric_table& table, const listing& items, const char* name, const char* help,
                std::initializer_list<const char*> states) {
  std::map<std::string, double> counts;
  for (const char* const state : states) counts[state] = 0;
  for (const json& each : items.items()) ++counts[each["state"]];
  for (const auto& [state, count] : counts)
    table.add({metric_kind::gauge, name, help, {{"state", state}}, count});
}

}  // namespace

std::string cluster_metrics(head_client& head) {
  std::map<std::string_view, metric_table> tables;
  const auto listed = [&](std::string_view what) { return make_listing(head, what).value(); };
  const listing nodes = listed("nodes");
  metric_table& states = tables["states"];
  add_states(states, nodes, "troupe_nodes", "Nodes by state",
             {"alive", "draining", "awaited", "lost", "dead"});
  add_states(states, listed("jobs"), "troupe_jobs", "Jobs in the history",
             {"running", "succeeded", "failed", "cancelled"});
  add_states(states, listed("actors"), "troupe_actors", "Actors by state", {"starting", "alive", "dead"});
  add_states(states, listed("tasks"), "troupe_scheduler_leases", "Workers for tasks, and requests for more",
             {"waiting", "starting", "running", "blocked"});

  for (const json& each : nodes.items()) {
    if (each["alive"])
      add_fields(tables["nodes"], node_metrics, each, {{"node", each["id"]}, {"host", each["host"]}});
  }
  const listing deployments = list_deployments(head);
  for (const json& each : deployments.items()) {
    add_fields(tables["deployments"], deployment_metrics, each,
               {{"id", each["id"]},
                {"deployment", each["name"]},
                {"application", each["application"]},
                {"version", label_text(each["version"])}});
  }
  const listing applications = list_applications(head);
  for (const json& each : applications.items()) {
    for (const json& route : each["routes"])
      add_fields(tables["routes"], route_metrics, route,
                 {{"application", each["name"]}, {"route", route["path"]}});
  }

  std::vector<metric_sample> all;
  for (const auto& [subject, table] : tables) std::ranges::move(table.samples(), std::back_inserter(all));
  std::ranges::move(head.ask<std::vector<metric_sample>>(port::jobs, metrics_wanted{}),
                    std::back_inserter(all));
  // Each table may have its own counter of dropped updates, so merge the counters.
  const auto drops = std::ranges::stable_partition(
      all, [](const metric_sample& each) { return each.name != dropped_updates_name; });
  if (!drops.empty()) {
    for (auto each = drops.begin() + 1; each != drops.end(); ++each) drops.front().amount += each->amount;
    all.erase(drops.begin() + 1, all.end());
  }
  return prometheus_text(all);
}

}  // namespace troupe::detail::observing
