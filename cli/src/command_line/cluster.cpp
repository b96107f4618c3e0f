#include "base/machine/address.hpp"
#include "cluster/resource_flag.hpp"
#include "command_line/command_line.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

template <auto Parse>
std::string problem_in(const std::string& flag) {
  try {
    Parse(flag);
    return {};
  } catch (const input_error& wrong) {
    return wrong.what();
  }
}

void add_size_options(CLI::App& command, node_options& node) {
  command.add_option("--cpus", node.cpus, "CPUs of each node [default: all of the machine's]")
      ->check(from_to(0.0, 1e6));
  command.add_option("--gpus", node.gpus, "GPUs of each node [default: the NVIDIA GPUs that are visible]")
      ->check(from_to(0, 1024));
  command
      .add_option("--memory-bytes", node.memory_bytes,
                  "What work can reserve on each node [default: all but the store]")
      ->type_name("SIZE")
      ->check(from_to(std::uint64_t{0}, std::uint64_t{1} << 46))
      ->transform(CLI::AsSizeValue(false).description(""));
  command
      .add_option("--memory-limit", node.memory_limit,
                  "Past this use by a node's processes, the largest is killed [default: 95% of the machine]")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false).description(""));
  command
      .add_option("--spill-dir", node.spill_dir, "Where a full store puts objects [default: in TROUPE_HOME]")
      ->type_name("DIR");
  command.add_option("--resource", node.resources, "A named resource of each node; may be repeated")
      ->type_name("NAME=N")
      ->allow_extra_args(false)
      ->check([](const std::string& flag) {
        return parse_resource(flag) ? "" : "write NAME=AMOUNT, such as fpga=2";
      });
  command.add_option("--label", node.labels, "A label of each node; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->check([](const std::string& flag) {
        return flag.find('=', 1) != std::string::npos ? "" : "write KEY=VALUE, such as zone=north";
      });
  command
      .add_option("--store-bytes", node.store_bytes,
                  "Each node's object store, such as 512MB [default: 30% of memory]")
      ->type_name("SIZE")
      ->check(from_to(std::uint64_t{1} << 20, std::uint64_t{1} << 46))
      ->transform(CLI::AsSizeValue(false).description(""));
}

void add_node_options(CLI::App& command, node_options& node) {
  add_size_options(command, node);
  command.add_option("--listen", node.listen, "Where to listen [default: as before, or 127.0.0.1]")
      ->type_name("HOST[:PORT]")
      ->check(problem_in<&detail::address::parse>);
  command.add_option("--join", node.join, "Add this machine to the cluster with that head")
      ->type_name("HOST:PORT")
      ->check(problem_in<&detail::address::parse_whole>);
}

void add_node_commands(command_line& line) {
  auto& options = line.slot<start_options>();
  auto& purge = line.slot<bool>();

  CLI::App& starting = line.add(line.root(), "start", "Start a cluster on this machine, or join one",
                                [&] { return start(options); });
  starting.add_option("--nodes", options.nodes, "How many nodes to start [default: 1]")
      ->check(from_to(1, 1000));
  add_node_options(starting, options.each);
  starting
      .add_option("--credentials", options.credentials,
                  "A node's file of the cluster to join; by default TROUPE_CREDENTIALS")
      ->type_name("FILE")
      ->needs("--join");
  starting.add_flag("--foreground", options.foreground, "Stay, and stop the nodes on Ctrl-C or SIGTERM");
  starting.add_flag("--top-up", options.top_up, "Count the nodes that run already, and start only the rest");
  starting.add_flag("--json", options.json, "Print JSON");

  add_node_options(
      *line.add(line.root(), "node", "Run one node", [&] { return run_node(options.each); }).group(""),
      options.each);
  line.add(line.root(), "stop", "Stop the nodes that run from TROUPE_HOME, and with a head the whole cluster",
           [&] { return stop(purge); })
      .add_flag("--purge", purge, "Remove their logs, and the history of jobs");
  line.add_remote(line.root(), "bridge", "Attach one program", run_bridge).group("");
  line.add_listing(line.root(), "status", "Show the nodes", status);
}

void add_host_commands(command_line& line) {
  auto& file = line.slot<std::string>();
  auto& keep_state = line.slot<bool>();
  auto& options = line.slot<drain_options>();

  line.add(line.root(), "up", "Start a cluster over ssh, or add and repair its hosts",
           [&] { return up(file); })
      .add_option("FILE", file, "The hosts, in TOML")
      ->required();
  CLI::App& ending = line.add(line.root(), "down", "Stop such a cluster, and remove it from its hosts",
                              [&] { return down(file, keep_state); });
  ending.add_option("FILE", file, "The hosts, in TOML")->required();
  ending.add_flag("--keep-state", keep_state, "Leave the history, the credentials and the executable");

  CLI::App& draining = line.add_remote(line.root(), "drain", "Move everything off a node, and then stop it",
                                       [&](const target& cluster) { return drain(cluster, options); });
  draining.add_option("NODE", options.node, "Its id or a unique prefix, its address or its host")->required();
  draining
      .add_option("--timeout", options.timeout_seconds,
                  "How long to wait for what cannot move [default: 300]")
      ->type_name("SECONDS")
      ->check(from_to(0.0, 1e7));
  CLI::Option* const force = draining.add_flag(
      "--force", options.force, "After that, stop it anyway. Of a lost node: declare that it has ended");
  draining.add_flag("--undo", options.undo, "Let it take work again")->excludes(force);
}

void add_growth_commands(command_line& line) {
  auto& options = line.slot<autoscale_options>();

  line.add_listing(line.root(), "demand", "Show what waits for room, and the idle nodes", show_demand);
  CLI::App& scaling =
      line.add_remote(line.root(), "autoscale", "Start hosts for what waits, and stop those that are idle",
                      [&](const target& cluster) { return autoscale(cluster, options); });
  scaling
      .add_option("--start", options.start,
                  "Starts host $TROUPE_HOST, with `troupe start $TROUPE_START_FLAGS`")
      ->type_name("COMMAND")
      ->required();
  scaling.add_option("--stop", options.stop, "Ends host $TROUPE_HOST")->type_name("COMMAND")->required();
  scaling.add_option("--max", options.hosts_max, "The most hosts to have started")
      ->check(from_to(1, 10'000))
      ->required();
  scaling.add_option("--min", options.hosts_min, "The fewest [default: 0]")->check(from_to(0, 10'000));
  const auto add_time = [&](const char* name, double& seconds, const char* description) {
    scaling.add_option(name, seconds, description)->type_name("SECONDS")->check(from_to(0.0, 1e7));
  };
  add_time("--delay", options.delay_seconds, "How long work waits before a host is started [default: 2]");
  add_time("--idle", options.idle_seconds, "How long a host is idle before it is drained [default: 300]");
  add_time("--start-timeout", options.start_seconds, "How long a host has to join [default: 600]");
  add_size_options(scaling, options.each);
  scaling.get_option("--cpus")->required()->description("CPUs of each host");
  scaling.get_option("--gpus")->description("GPUs of each host");
}

void add_credentials_commands(command_line& line) {
  auto& name = line.slot<std::string>();
  auto& output = line.slot<std::string>();
  auto& is_for_node = line.slot<bool>();

  CLI::App& keys = *line.root()
                        .add_subcommand("credentials", "Give teammates credentials of their own")
                        ->require_subcommand(1);
  CLI::App& issuing = line.add_remote(
      keys, "issue", "Write a file that lets its bearer in",
      [&](const target& cluster) { return issue_credentials(cluster, name, output, is_for_node); });
  issuing.add_option("NAME", name, "Shown as the owner of their jobs")->required();
  issuing.add_option("-o,--output", output, "The file to write [default: NAME.pem]")->type_name("FILE");
  issuing.add_flag("--node", is_for_node, "Let it also add a machine to the cluster");
  line.add_remote(keys, "replace", "Give the cluster and its nodes new credentials, and shut out all others",
                  replace_credentials);
  line.add_remote(keys, "revoke", "Shut out every file that was issued to a name",
                  [&](const target& cluster) { return revoke_credentials(cluster, name); })
      .add_option("NAME", name, "Whom they were issued to")
      ->required();
  line.add_listing(keys, "list", "List those that were issued", list_credentials);
}

}  // namespace

void declare_cluster_commands(command_line& line) {
  add_node_commands(line);
  add_host_commands(line);
  add_growth_commands(line);
  add_credentials_commands(line);
}

}  // namespace troupe::cli
