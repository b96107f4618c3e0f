#include "jobs/serving.hpp"
#include "command_line/command_line.hpp"

namespace troupe::cli {

void declare_serving_commands(command_line& line) {
  auto& name = line.slot<std::string>();
  auto& changes = line.slot<scaling>();

  CLI::App& command = line.add_remote(line.root(), "scale", "Change a live deployment",
                                      [&](const target& cluster) { return scale(cluster, name, changes); });
  command.add_option("DEPLOYMENT", name, "APPLICATION/NAME, either of them if that is unique, or an id")
      ->required();
  add_number<int>(command, "REPLICAS,--replicas", changes.replicas,
                  "Without a bound, this turns autoscaling off");
  add_number<int>(command, "--min-replicas", changes.min_replicas, "The fewest that autoscaling leaves");
  add_number<int>(command, "--max-replicas", changes.max_replicas, "The most that autoscaling starts");
  add_number<int>(command, "--max-ongoing", changes.max_ongoing, "How many calls a replica runs at once");
  add_number<int>(command, "--max-queued", changes.max_queued, "How many calls may wait");
  line.add_remote(line.root(), "rollback", "Go back to an application's previous version",
                  [&](const target& cluster) { return rollback(cluster, name); })
      .add_option("APPLICATION", name, "Its name")
      ->required();
  line.add_remote(line.root(), "undeploy", "End an application, once its requests are answered",
                  [&](const target& cluster) { return undeploy(cluster, name); })
      .add_option("APPLICATION", name, "Its name")
      ->required();
}

}  // namespace troupe::cli
