#include <fmt/chrono.h>

#include <nlohmann/json.hpp>

#include "base/time.hpp"
#include "connect.hpp"
#include "node/credentials.hpp"
#include "node/machine.hpp"
#include "table.hpp"

namespace troupe::cli {
namespace {

using namespace detail;
using json = nlohmann::ordered_json;

void print_json(const json& document) {
  fmt::print("{}\n", document.dump(2, ' ', false, json::error_handler_t::replace));
}

template <class T>
json or_null(const std::optional<T>& maybe) {
  return maybe ? json(*maybe) : json();
}

std::optional<int> local_pid(const member& node) {
  return node.machine == machine_identity() ? std::optional{node.pid} : std::nullopt;
}

json as_json(const member_status& status) {
  const member& node = status.node;
  json fields{{"id", to_string(node.id)},
              {"address", node.address},
              {"alive", status.alive},
              {"head", node.head},
              {"cpus", node.cpus},
              {"resources", node.resources},
              {"store_bytes", node.store_bytes}};
  if (const auto pid = local_pid(node)) fields["pid"] = *pid;
  return fields;
}

std::vector<std::string> as_row(const member_status& status) {
  const member& node = status.node;
  std::string resources;
  for (const auto& [name, amount] : node.resources) resources += fmt::format("{}={:g} ", name, amount);
  return {to_string(node.id),
          node.address,
          !status.alive ? "dead"
          : node.head   ? "head"
                        : "alive",
          local_pid(node) ? std::to_string(node.pid) : "-",
          fmt::format("{:g}", node.cpus),
          format_bytes(node.store_bytes),
          resources};
}

std::optional<double> seconds_run(const job_info& job) {
  if (!job.ended_ns && job.state != "running") return std::nullopt;
  return static_cast<double>(job.ended_ns.value_or(wall_clock_ns()) - job.started_ns) / 1e9;
}

std::time_t start_time(const job_info& job) {
  return job.started_ns / 1'000'000'000;
}

json as_json(const job_info& job) {
  return {{"id", job.name},
          {"state", job.state},
          {"status", or_null(job.status)},
          {"reason", job.reason},
          {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(start_time(job)))},
          {"seconds", or_null(seconds_run(job))},
          {"command", job.arguments}};
}

std::vector<std::string> as_row(const job_info& job) {
  return {job.name,
          job.state,
          job.status ? std::to_string(*job.status) : "-",
          fmt::format("{:%F %T}", fmt::localtime(start_time(job))),
          seconds_run(job) ? fmt::format("{:.1f} s", *seconds_run(job)) : "-",
          fmt::to_string(fmt::join(job.arguments, " "))};
}

template <class Item>
json as_json(const std::vector<Item>& items) {
  json list = json::array();
  for (const Item& each : items) list.push_back(as_json(each));
  return list;
}

template <class Item>
void print_rows(std::vector<std::string> headings, const std::vector<Item>& items) {
  table rows{std::move(headings)};
  for (const Item& each : items) rows.push_back(as_row(each));
  print_table(std::move(rows));
}

}  // namespace

int status(const target& cluster, bool json) {
  const target head = resolve(cluster);
  const auto nodes = connect(head).ask<std::vector<member_status>>(port::membership, status_wanted{});
  const std::string id = cluster_of(head.credentials);
  if (json) {
    print_json({{"cluster", id}, {"address", head.address}, {"nodes", as_json(nodes)}});
  } else {
    fmt::print("Cluster {} at {}\n\n", id, head.address);
    print_rows({"NODE", "ADDRESS", "STATE", "PID", "CPUS", "STORE", "RESOURCES"}, nodes);
  }
  return 0;
}

int list_jobs(const target& cluster, bool json) {
  const auto jobs = connect(cluster).ask<std::vector<job_info>>(port::jobs, jobs_wanted{});
  if (json) {
    print_json({{"jobs", as_json(jobs)}});
  } else {
    print_rows({"JOB", "STATE", "STATUS", "STARTED", "RAN", "COMMAND"}, jobs);
  }
  return 0;
}

}  // namespace troupe::cli
