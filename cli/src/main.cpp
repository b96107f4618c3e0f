#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>

#include "commands.hpp"
#include "graph.hpp"
#include "node/address.hpp"
#include "resource_flag.hpp"
#include "serving.hpp"
#include "troupe/errors.hpp"
#include "usage/outline_of.hpp"

namespace troupe::cli {
namespace {

constexpr int status_failed = 1;
constexpr int status_wrong_usage = 2;

template <auto Parse>
std::string problem_in(const std::string& flag) {
  try {
    Parse(flag);
    return {};
  } catch (const input_error& wrong) {
    return wrong.what();
  }
}

std::string variable_problem(const std::string& flag) {
  const std::size_t equals = flag.find('=');
  const bool has_name = equals != 0 && equals != std::string::npos && flag.find_first_of(" \t\n") > equals;
  return has_name ? "" : "write NAME=VALUE, not '" + flag + "'";
}

/// In reverse, as CLI11 takes them. At a `--` before the program, it would leave `submit` for the top level.
std::vector<std::string> words_to_parse(std::vector<std::string> words) {
  for (auto each = words.begin(); each != words.end() && words.front() == "submit"; ++each) {
    if (each == words.begin()) continue;
    if (*each == "--") {
      words.erase(each);
      break;
    }
    const std::string& before = *(each - 1);
    const bool is_value =
        before.starts_with("--") && before != "--detach" && before.find('=') == std::string::npos;
    if (!each->starts_with('-') && !is_value) break;
  }
  return {words.rbegin(), words.rend()};
}

/// Declares the commands, and remembers which one was given.
class command_line {
public:
  command_line() {
    app_.set_version_flag("--version", "troupe " TROUPE_VERSION);
    app_.require_subcommand(0, 1);
    add_cluster_commands();
    add_host_commands();
    add_credentials_commands();
    add_job_commands();
    add_dump_command();
    add_observing_commands();
    add_serving_commands();
    add_graph_commands();
    add_usage_commands();
  }

  int run(int argc, char** argv) {
    graph_.command = {argv, argv + argc};
    const std::vector<std::string> words{argv + std::min(argc, 1), argv + argc};
    try {
      app_.parse(words_to_parse(words));
    } catch (const CLI::ParseError& wrong) {
      if (wrong.get_exit_code() == 0) return app_.exit(wrong);
      const auto advice = spelling_advice(outline_of(app_), words);
      std::cerr << (advice ? "troupe: " + *advice + '\n' : CLI::FailureMessage::simple(&app_, wrong));
      return status_wrong_usage;
    }
    if (chosen_) return chosen_();
    std::cerr << app_.help();
    return status_wrong_usage;
  }

private:
  CLI::App& add(CLI::App& parent, const char* name, const char* description, std::function<int()> action) {
    return *parent.add_subcommand(name, description)->callback([this, action = std::move(action)] {
      chosen_ = action;
    });
  }

  /// For a command that talks to a head.
  CLI::App& add_remote(CLI::App& parent, const char* name, const char* description,
                       std::function<int()> action) {
    CLI::App& command = add(parent, name, description, std::move(action));
    command.add_option("--address", cluster_.address, "The head [default: the cluster in TROUPE_HOME]")
        ->type_name("HOST:PORT")
        ->envname("TROUPE_ADDRESS");
    command.add_option("--credentials", cluster_.credentials, "The cluster's credentials.pem")
        ->type_name("FILE");
    return command;
  }

  void add_job_argument(CLI::App& command) {
    command.add_option("JOB", job_, "A job's id, a unique prefix of it, or 'last'")->required();
  }

  void add_node_options(CLI::App& command) {
    node_options& node = start_.each;
    command.add_option("--cpus", node.cpus, "CPUs of each node [default: all of the machine's]")
        ->check(CLI::Range(0.0, 1e6).description(""));
    command.add_option("--gpus", node.gpus, "GPUs of each node [default: the NVIDIA GPUs that are visible]")
        ->check(CLI::Range(0, 1024).description(""));
    command
        .add_option("--memory-bytes", node.memory_bytes,
                    "What work can reserve on each node [default: all but the store]")
        ->type_name("SIZE")
        ->check(CLI::Range(std::uint64_t{0}, std::uint64_t{1} << 46).description(""))
        ->transform(CLI::AsSizeValue(false).description(""));
    command
        .add_option("--memory-limit", node.memory_limit,
                    "Past this use by a node's processes, tasks are killed [default: 95% of the machine]")
        ->type_name("SIZE")
        ->transform(CLI::AsSizeValue(false).description(""));
    command
        .add_option("--spill-dir", node.spill_dir,
                    "Where a full store puts objects [default: in TROUPE_HOME]")
        ->type_name("DIR");
    command.add_option("--resource", node.resources, "A named resource of each node; may be repeated")
        ->type_name("NAME=N")
        ->allow_extra_args(false)
        ->check([](const std::string& flag) {
          return parse_resource(flag) ? "" : "write NAME=AMOUNT, such as fpga=2";
        });
    command
        .add_option("--store-bytes", node.store_bytes,
                    "Each node's object store, such as 512MB [default: 30% of memory]")
        ->type_name("SIZE")
        ->check(CLI::Range(std::uint64_t{1} << 20, std::uint64_t{1} << 46).description(""))
        ->transform(CLI::AsSizeValue(false).description(""));
    command.add_option("--listen", node.listen, "Where to listen [default: as before, or 127.0.0.1]")
        ->type_name("HOST[:PORT]")
        ->check(problem_in<&detail::address::parse>);
    command.add_option("--join", node.join, "Add this machine to the cluster with that head")
        ->type_name("HOST:PORT")
        ->check(problem_in<&detail::address::parse_whole>);
  }

  void add_cluster_commands() {
    CLI::App& starting =
        add(app_, "start", "Start a cluster on this machine, or join one", [this] { return start(start_); });
    starting.add_option("--nodes", start_.nodes, "How many nodes to start [default: 1]")
        ->check(CLI::Range(1, 1000).description(""));
    add_node_options(starting);
    starting.add_option("--credentials", start_.credentials, "The credentials.pem of the cluster to join")
        ->type_name("FILE")
        ->needs("--join");
    starting.add_flag("--foreground", start_.foreground, "Stay, and stop the nodes on Ctrl-C or SIGTERM");
    starting.add_flag("--top-up", start_.top_up, "Count the nodes that run already, and start only the rest");

    add_node_options(*add(app_, "node", "Run one node", [this] { return run_node(start_.each); }).group(""));
    add(app_, "stop", "Stop the nodes that run from TROUPE_HOME, and with a head the whole cluster", [this] {
      return stop(purge_);
    }).add_flag("--purge", purge_, "Remove their logs, and the history of jobs");
    add_listing(app_, "status", "Show the nodes", status);

    CLI::App& list = *app_.add_subcommand("list", "List what the cluster has")->require_subcommand(1);
    add_listing(list, "nodes", "List the nodes", status);
    add_listing(list, "jobs", "List the jobs, past and present");
    add_listing(list, "actors", "List the actors");
    add_listing(list, "deployments", "List the deployments, with their replicas and traffic");
    add_listing(list, "applications", "List what is served over HTTP");
    add_listing(list, "requests", "List the slowest HTTP requests, and where their time went");
    add_listing(list, "pipelines", "List the datasets that running and recent jobs have read");
    add_listing(list, "shards", "List the shards of the graphs that are loaded");
    add_listing(list, "graphs", "List the graphs that are served");
    add_listing(list, "tasks", "List the workers that run tasks, and the requests for more");
    add_listing(list, "objects", "List the objects in the stores, the largest first");
  }

  void add_host_commands() {
    add(app_, "up", "Start a cluster over ssh, or add and repair its hosts", [this] { return up(input_); })
        .add_option("FILE", input_, "The hosts, in TOML")
        ->required();
    CLI::App& ending = add(app_, "down", "Stop such a cluster, and remove it from its hosts",
                           [this] { return down(input_, keep_state_); });
    ending.add_option("FILE", input_, "The hosts, in TOML")->required();
    ending.add_flag("--keep-state", keep_state_, "Leave the history, the credentials and the executable");

    CLI::App& draining = add_remote(app_, "drain", "Move everything off a node, and then stop it",
                                    [this] { return drain(cluster_, drain_); });
    draining.add_option("NODE", drain_.node, "Its id or a unique prefix, its address or its host")
        ->required();
    draining
        .add_option("--timeout", drain_.timeout_seconds,
                    "How long to wait for what cannot move [default: 300]")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.0, 1e7).description(""));
    CLI::Option* const force = draining.add_flag(
        "--force", drain_.force, "After that, stop it anyway. Of a lost node: declare that it has ended");
    draining.add_flag("--undo", drain_.undo, "Let it take work again")->excludes(force);
  }

  void add_credentials_commands() {
    CLI::App& keys =
        *app_.add_subcommand("credentials", "Give teammates credentials of their own")->require_subcommand(1);
    CLI::App& issuing = add_remote(keys, "issue", "Write a file that lets its bearer in",
                                   [this] { return issue_credentials(cluster_, name_, output_); });
    issuing.add_option("NAME", name_, "Shown as the owner of their jobs")->required();
    issuing.add_option("-o,--output", output_, "The file to write [default: NAME.pem]")->type_name("FILE");
    add_remote(keys, "revoke", "Shut out every file that was issued to a name",
               [this] { return revoke_credentials(cluster_, name_); })
        .add_option("NAME", name_, "Whom they were issued to")
        ->required();
    add_listing(keys, "list", "List those that were issued", list_credentials);
  }

  void add_listing(CLI::App& parent, const char* name, const char* description,
                   int (*print)(const target&, bool) = nullptr) {
    add_remote(parent, name, description, [this, name, print] {
      return print ? print(cluster_, json_) : list(cluster_, name, json_);
    }).add_flag("--json", json_, "Print JSON");
  }

  void add_job_commands() {
    CLI::App& submitting =
        add_remote(app_, "submit", "Run PROGRAM [ARGS...] as a job, and exit with its status",
                   [this] { return submit(cluster_, submit_); });
    submitting.add_flag("--detach", submit_.detach, "Print the job's id and leave it running");
    submitting
        .add_option("--working-dir", submit_.working_dir,
                    "Ship this folder, and run the job in a copy of it on each node")
        ->type_name("DIR")
        ->check(CLI::Validator{CLI::ExistingDirectory}.description(""));
    submitting
        .add_option("--python", submit_.python,
                    "The interpreter for a .py file, at the same path on every node")
        ->type_name("PATH");
    submitting.add_option("--max-cpus", submit_.max_cpus, "The most CPUs that the job may reserve at once")
        ->check(CLI::Range(0.0001, 1e9).description(""));
    submitting
        .add_option("--env", submit_.environment, "Set a variable in all its processes; may be repeated")
        ->type_name("NAME=VALUE")
        ->check(variable_problem)
        ->allow_extra_args(false);
    submitting.prefix_command()->parse_complete_callback([this, &submitting] {
      std::vector<std::string>& command = submit_.command = submitting.remaining();
      if (command.empty()) throw CLI::RequiredError{"PROGRAM"};
      if (command.front().starts_with('-')) throw CLI::ExtrasError{std::vector{command.front()}};
    });

    CLI::App& showing =
        add_remote(app_, "logs", "Print a job's output", [this] { return logs(cluster_, job_, follow_); });
    add_job_argument(showing);
    showing.add_flag("-f,--follow", follow_, "Go on until the job ends");

    add_job_argument(
        add_remote(app_, "cancel", "End a running job", [this] { return cancel(cluster_, job_); }));

    CLI::App& fetching = add_remote(app_, "fetch", "Copy the files that a job wrote in its folder",
                                    [this] { return fetch(cluster_, job_, output_); });
    add_job_argument(fetching);
    fetching
        .add_option("-o,--output", output_, "The folder to copy them to [default: one named after the job]")
        ->type_name("DIR");
  }

  void add_dump_command() {
    CLI::App& dumping = add_remote(
        app_, "dump", "Draw a graph that a job ran or an application serves, or report what its passes did",
        [this] { return dump(cluster_, job_, dump_); });
    dumping.add_option("JOB", job_, "A job's id, a unique prefix of it, 'last', or an application's name")
        ->required();
    drawing_options& drawing = dump_.options.drawing;
    dumping.add_option("--graph", dump_.options.graph, "Which of its graphs, from 1 [default: the last]");
    CLI::Option* const stage = dumping.add_option(
        "--stage", drawing.stage, "built, a pass, optimized, compiled or executed [default: executed]");
    CLI::Option* const diff = dumping.add_flag(
        "--diff", drawing.diff, "Mark what the stage changed; without --stage, what all the passes did");
    CLI::Option* const against =
        dumping.add_option("--against", dump_.against, "Compare with another job, in structure and time")
            ->type_name("JOB")
            ->excludes(diff);
    dumping.add_option("--root", drawing.root, "Only this node and what it depends on")->type_name("NAME");
    CLI::Option* const around =
        dumping.add_option("--around", drawing.around, "Only this node and its neighbours")
            ->type_name("NAME");
    dumping
        .add_option_function<int>(
            "--depth", [&](int depth) { drawing.depth = depth; },
            "How many edges away a neighbour may be [default: 1]")
        ->check(CLI::Range(0, INT_MAX).description(""))
        ->type_name("N")
        ->needs(around);
    dumping.add_flag("--expand", drawing.expand, "Draw repeated structure in full");
    CLI::Option* const report =
        dumping.add_flag("--report", dump_.wants_report, "Say what each pass did, as text or JSON");
    dumping.add_flag("--list", dump_.wants_list, "List the job's graphs, as text or JSON")
        ->excludes(report, stage, diff, against, around);
    report->excludes(stage, diff, against, around);
    CLI::Option* const format = dumping
                                    .add_option("--format", dump_.options.format,
                                                "What to write [default: the output's extension, or dot]")
                                    ->check(CLI::IsMember({"dot", "svg", "png", "json", "html"}));
    dumping
        .add_flag_callback(
            "--json", [this] { dump_.options.format = "json"; }, "The same as --format json")
        ->excludes(format);
    dumping.add_option("-o,--output", dump_.output, "Write there instead of to standard output")
        ->type_name("FILE");
  }

  void add_observing_commands() {
    CLI::App& showing = add_remote(app_, "dashboard", "Print the address of the cluster's web page",
                                   [this] { return dashboard(cluster_, dashboard_); });
    showing.add_option("--port", dashboard_.port, "Where it is served [default: as before, or any]")
        ->check(CLI::Range(0, 65535).description(""));
    showing.add_flag("--foreground", dashboard_.foreground,
                     "Serve it from this command, as is done away from the head");

    CLI::App& tracing = add_remote(app_, "timeline", "Write what a job's calls did, as a trace for Perfetto",
                                   [this] { return write_timeline(cluster_, job_, output_); });
    add_job_argument(tracing);
    tracing
        .add_option("-o,--output", output_,
                    "The file to write, or - for standard output [default: JOB.trace.json]")
        ->type_name("FILE");

    CLI::App& explaining = add_remote(app_, "explain", "Say what something is waiting for, and why",
                                      [this] { return print_explanation(cluster_, name_, json_); });
    explaining
        .add_option("ID", name_,
                    "Of a job, task, actor, deployment, object or worker; an actor's name; or 'last'")
        ->required();
    explaining.add_flag("--json", json_, "Print JSON");

    add_remote(app_, "stack", "Show what programs and workers are executing", [this] {
      return print_stacks(cluster_, name_);
    }).add_option("ID", name_, "Of a job or a worker [default: all]");
    add_remote(app_, "metrics", "Print the metrics, as Prometheus gets them",
               [this] { return print_metrics(cluster_); });
  }

  void add_serving_commands() {
    CLI::App& scaling = add_remote(app_, "scale", "Change a live deployment",
                                   [this] { return scale(cluster_, name_, scaling_); });
    scaling.add_option("DEPLOYMENT", name_, "APPLICATION/NAME, either of them if that is unique, or an id")
        ->required();
    scaling.add_option("REPLICAS,--replicas", scaling_.replicas,
                       "Without a bound, this turns autoscaling off");
    scaling.add_option("--min-replicas", scaling_.min_replicas, "The fewest that autoscaling leaves");
    scaling.add_option("--max-replicas", scaling_.max_replicas, "The most that autoscaling starts");
    scaling.add_option("--max-ongoing", scaling_.max_ongoing, "How many calls a replica runs at once");
    scaling.add_option("--max-queued", scaling_.max_queued, "How many calls may wait");
    add_remote(app_, "rollback", "Go back to an application's previous version",
               [this] { return rollback(cluster_, name_); })
        .add_option("APPLICATION", name_, "Its name")
        ->required();
    add_remote(app_, "undeploy", "End an application, once its requests are answered",
               [this] { return undeploy(cluster_, name_); })
        .add_option("APPLICATION", name_, "Its name")
        ->required();
  }

  void add_graph_commands() {
    CLI::App& graph =
        *app_.add_subcommand("graph", "Prepare, serve and inspect graphs")->require_subcommand(1);
    add_conversion(add(graph, "convert", "Turn a graph's files into a folder that can be loaded",
                       [this] { return convert_graph(input_, output_, conversion_); }));

    CLI::App& describing = add_graph_command(graph, "info", "Show a graph's types and features",
                                             [this] { return describe_graph(graph_, check_, json_); });
    describing.add_flag("--check", check_, "Check every byte of a folder's files");
    describing.add_flag("--json", json_, "Print JSON");

    CLI::App& serving = add_graph_command(
        graph, "serve", "Keep a graph loaded under a name, for any job to find",
        [this] { return serve_graph(graph_, input_, loading_); }, "NAME");
    serving.add_option("FOLDER", input_, "A converted graph, or DeepGNN's binary")->required();
    add_number(serving, "--shards", loading_.shards,
               "How many to start [default: as converted, or one for each node]");
    add_number(serving, "--replicas", loading_.replicas, "Copies of each shard [default: 1]");
    serving.add_flag("--ship", loading_.ship, "Copy the files to each shard, even where it can see them");
    add_graph_command(
        graph, "stop", "Stop serving a graph", [this] { return stop_graph(graph_); }, "NAME");

    CLI::App& asking = add_graph_command(graph, "query", "Print a line of JSON about each node",
                                         [this] { return query_graph(graph_, query_); });
    asking.add_option("WHAT", query_.what, "What to show of each node")
        ->required()
        ->check(CLI::IsMember({"node", "neighbors", "sample", "walk"}));
    asking.add_option("IDS", query_.ids,
                      "Numbers, or text if the graph has text ids [default: a random node]");
    asking.add_option("--edge-types", query_.edge_types, "The types of edge to follow [default: all]")
        ->delimiter(',')
        ->allow_extra_args(false);
    asking.add_option("--time", query_.time, "Look at a temporal graph as it was then");
    asking.add_option("--count", query_.count, "Neighbours in a sample, or steps in a walk [default: 10]");
    asking.add_option("--strategy", query_.strategy, "Of a sample [default: weighted]")
        ->check(CLI::IsMember(strategy_names));
    asking.add_option("--seed", query_.seed, "Of the random draws [default: a new one]");
  }

  void add_usage_commands() {
    CLI::App& making = add(app_, "new", "Write a small project that builds and runs",
                           [this] { return new_project(name_, in_python_); });
    making.add_option("NAME", name_, "Its folder, which must be new or empty")->required();
    making.add_flag("--python", in_python_, "In Python instead of C++");

    add(app_, "completion", "Print a script that makes a shell complete these commands",
        [this] { return print_completion(name_); })
        .add_option("SHELL", name_, "The shell that is to source it")
        ->required()
        ->check(CLI::IsMember({"bash", "fish", "zsh"}));
    add(app_, "complete", "Print the words that could end a line, for those scripts",
        [this] {
          for (const std::string& word : completions(outline_of(app_), input_)) std::cout << word << '\n';
          return 0;
        })
        .group("")
        ->add_option("LINE", input_, "Up to the cursor");
    add(app_, "manual", "Print the reference to these commands",
        [this] {
          std::cout << (name_ == "man" ? manual_page : markdown_reference)(outline_of(app_));
          return 0;
        })
        .add_option("FORMAT", name_, "For `man -l -`, or as Markdown")
        ->required()
        ->check(CLI::IsMember({"man", "markdown"}));
  }

  CLI::App& add_graph_command(CLI::App& parent, const char* name, const char* description,
                              std::function<int()> action, const std::string& argument = "GRAPH") {
    CLI::App& command = add(parent, name, description, std::move(action));
    command
        .add_option(argument, graph_.name,
                    argument == "NAME" ? "The graph's name" : "A folder, or the name of a served graph")
        ->required();
    return command;
  }

  template <class T>
  static CLI::Option* add_number(CLI::App& command, const char* name, number<T>& value,
                                 const char* description) {
    return command.add_option_function<T>(
        name, [&value](T given) { value = given; }, description);
  }

  void add_conversion(CLI::App& command) {
    graph::convert_options& options = conversion_;
    command.add_option("INPUT", input_, "A file (plain, .gz or .xz), a folder or a pattern")->required();
    command.add_option("OUTPUT", output_, "The folder to write")->required();
    command.add_option("--format", options.format, "Of the input [default: told from the input]")
        ->check(CLI::IsMember({"edgelist", "json", "tsv", "binary", "plain", "npy"}));
    add_number(command, "--shards", options.shards,
               "How many shards load starts by default [default: one a node]")
        ->check(CLI::Validator{CLI::NonNegativeNumber}.description(""));
    command.add_flag("--undirected", options.undirected, "Add each edge's reverse, and drop exact repeats");
    add_number(command, "--memory-bytes", options.memory_bytes, "Limits the work done at once [default: 1GB]")
        ->type_name("SIZE")
        ->transform(CLI::AsSizeValue(false).description(""));
    command.add_option("--nodes", options.nodes, "The table of nodes, or the array of their features")
        ->type_name("FILE");
    command.add_flag_function(
        "--header,!--no-header", [&](std::int64_t count) { options.header = count > 0; },
        "Whether a table's first row names its columns");
    command.add_flag("--text-ids", options.text_ids, "Take ids such as -1 and 1.5 as text");
    for (const bool is_of_edges : {true, false}) {
      const std::string side = is_of_edges ? "edge" : "node";
      command
          .add_option("--" + side + "-columns", is_of_edges ? options.edge_columns : options.node_columns,
                      "Names for the columns of the " + side + " table; - leaves one out")
          ->type_name("A,B,...")
          ->delimiter(',')
          ->allow_extra_args(false);
      command
          .add_option("--" + side + "-features", is_of_edges ? options.edge_features : options.node_features,
                      "The type of a feature, such as 0=float32, 1=sparse_int64 or 2=string; may be repeated")
          ->type_name("ID=TYPE")
          ->delimiter('=')
          ->allow_extra_args(false);
    }
    command
        .add_option("--edgelist-options", options.edgelist_options,
                    "The keywords of DeepGNN's EdgeListDecoder")
        ->type_name("JSON");
  }

  CLI::App app_{"troupe runs C++ and Python programs across a cluster.", "troupe"};
  std::function<int()> chosen_;
  target cluster_;
  start_options start_;
  submit_options submit_;
  drain_options drain_;
  dump_request dump_;
  dashboard_options dashboard_;
  std::string job_;
  std::string name_;
  troupe::scaling scaling_;
  std::string input_;
  std::string output_;
  graph::convert_options conversion_;
  graph::load_options loading_;
  graph_target graph_;
  graph_query query_;
  bool purge_ = false;
  bool keep_state_ = false;
  bool check_ = false;
  bool json_ = false;
  bool follow_ = false;
  bool in_python_ = false;
};

}  // namespace
}  // namespace troupe::cli

int main(int argc, char** argv) {
  try {
    return troupe::cli::command_line{}.run(argc, argv);
  } catch (const std::exception& cause) {
    std::cerr << "troupe: " << cause.what() << '\n';
    return troupe::cli::status_failed;
  }
}
