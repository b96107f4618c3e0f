#include "command_line/command_line.hpp"

namespace troupe::cli {
namespace {

void add_list_commands(command_line& line) {
  CLI::App& lists = *line.root().add_subcommand("list", "List what the cluster has")->require_subcommand(1);
  line.add_listing(lists, "nodes", "List the nodes", status);
  const auto add = [&](const char* what, const char* description) {
    line.add_listing(lists, what, description,
                     [what](const target& cluster, bool json) { return list(cluster, what, json); });
  };
  add("jobs", "List the jobs, past and present");
  add("actors", "List the actors");
  add("deployments", "List the deployments, with their replicas and traffic");
  add("applications", "List what is served over HTTP");
  add("requests", "List the slowest HTTP requests, and where their time went");
  add("pipelines", "List the datasets that running and recent jobs have read");
  add("shards", "List the shards of the graphs that are loaded");
  add("graphs", "List the graphs that are served");
  add("tasks", "List the workers that run tasks, and the requests for more");
  add("objects", "List the objects in the stores, the largest first");
}

}  // namespace

void declare_observing_commands(command_line& line) {
  auto& page = line.slot<dashboard_options>();
  auto& job = line.slot<std::string>();
  auto& output = line.slot<std::string>();
  auto& id = line.slot<std::string>();
  auto& json = line.slot<bool>();

  add_list_commands(line);

  CLI::App& showing = line.add_remote(line.root(), "dashboard", "Print the address of the cluster's web page",
                                      [&](const target& cluster) { return dashboard(cluster, page); });
  showing.add_option("--port", page.port, "Where it is served [default: as before, or any]")
      ->check(from_to(0, 65535));
  showing.add_flag("--foreground", page.foreground,
                   "Serve it from this command, as is done away from the head");

  CLI::App& tracing =
      line.add_remote(line.root(), "timeline", "Write what a job's calls did, as a trace for Perfetto",
                      [&](const target& cluster) { return write_timeline(cluster, job, output); });
  add_job_or_application_argument(tracing, job);
  tracing
      .add_option("-o,--output", output,
                  "The file to write, or - for standard output [default: JOB.trace.json]")
      ->type_name("FILE");

  CLI::App& explaining =
      line.add_remote(line.root(), "explain", "Say what something is waiting for, and why",
                      [&](const target& cluster) { return print_explanation(cluster, id, json); });
  explaining
      .add_option("ID", id, "Of a job, task, actor, deployment, object or worker; an actor's name; or 'last'")
      ->required();
  explaining.add_flag("--json", json, "Print JSON");

  line.add_remote(line.root(), "stack", "Show what programs and workers are executing",
                  [&](const target& cluster) { return print_stacks(cluster, id); })
      .add_option("ID", id, "Of a job or a worker [default: all]");
  line.add_remote(line.root(), "metrics", "Print the metrics, as Prometheus gets them",
                  [&](const target& cluster) { return print_metrics(cluster); });
}

}  // namespace troupe::cli
