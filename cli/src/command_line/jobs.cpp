#include "command_line/command_line.hpp"

namespace troupe::cli {
namespace {

std::string variable_problem(const std::string& flag) {
  const std::size_t equals = flag.find('=');
  const bool has_name = equals != 0 && equals != std::string::npos && flag.find_first_of(" \t\n") > equals;
  return has_name ? "" : "write NAME=VALUE, not '" + flag + "'";
}

void add_submit_command(command_line& line) {
  auto& options = line.slot<submit_options>();

  CLI::App& submitting =
      line.add_remote(line.root(), "submit", "Run PROGRAM [ARGS...] as a job, and exit with its status",
                      [&](const target& cluster) { return submit(cluster, options); });
  submitting.add_flag("--detach", options.detach, "Print the job's id and leave it running");
  submitting
      .add_option("--working-dir", options.working_dir,
                  "Ship this folder, and run the job in a copy of it on each node")
      ->type_name("DIR")
      ->check(CLI::Validator{CLI::ExistingDirectory}.description(""));
  submitting
      .add_option("--python", options.python,
                  "The interpreter for a .py file, at the same path on every node")
      ->type_name("PATH");
  submitting
      .add_option("--requirements", options.requirements, "Packages to install for a .py file, on each node")
      ->type_name("FILE");
  submitting.add_option("--max-cpus", options.max_cpus, "The most CPUs that the job may reserve at once")
      ->check(from_to(0.0001, 1e9));
  submitting
      .add_option("--restarts", options.restarts,
                  "How many times to start the program again elsewhere if its node is lost [default: 0]")
      ->type_name("N")
      ->check(from_to(0, 1'000'000));
  submitting.add_option("--env", options.environment, "Set a variable in all its processes; may be repeated")
      ->type_name("NAME=VALUE")
      ->check(variable_problem)
      ->allow_extra_args(false);
  submitting.prefix_command()->parse_complete_callback([&] {
    std::vector<std::string>& command = options.command = submitting.remaining();
    if (command.empty()) throw CLI::RequiredError{"PROGRAM"};
    if (command.front().starts_with('-')) throw CLI::ExtrasError{std::vector{command.front()}};
  });
}

void add_logs_cancel_and_fetch(command_line& line) {
  auto& job = line.slot<std::string>();
  auto& follows = line.slot<bool>();
  auto& output = line.slot<std::string>();

  CLI::App& showing = line.add_remote(line.root(), "logs", "Print a job's output",
                                      [&](const target& cluster) { return logs(cluster, job, follows); });
  add_job_or_application_argument(showing, job);
  showing.add_flag("-f,--follow", follows,
                   "Go on until the job ends, and exit with its status if it has --restarts");

  add_job_argument(line.add_remote(line.root(), "cancel", "End a running job",
                                   [&](const target& cluster) { return cancel(cluster, job); }),
                   job);

  CLI::App& fetching = line.add_remote(line.root(), "fetch", "Copy the files that a job wrote in its folder",
                                       [&](const target& cluster) { return fetch(cluster, job, output); });
  add_job_argument(fetching, job);
  fetching.add_option("-o,--output", output, "The folder to copy them to [default: one named after the job]")
      ->type_name("DIR");
}

void add_dump_command(command_line& line) {
  auto& job = line.slot<std::string>();
  auto& request = line.slot<dump_request>();

  CLI::App& dumping = line.add_remote(
      line.root(), "dump",
      "Draw a job's calls, its DAGs and datasets or what an application serves, or say where the time went",
      [&](const target& cluster) { return dump(cluster, job, request); });
  add_job_or_application_argument(dumping, job);
  drawing_options& drawing = request.options.drawing;
  CLI::Option* const calls = dumping.add_flag(
      "--calls", request.wants_calls, "Draw every call of the job [default: if it ran no DAG or dataset]");
  CLI::Option* const profile =
      dumping.add_flag("--profile", request.wants_profile, "Say where the time went, as text or JSON");
  CLI::Option* const graph = dumping.add_option("--graph", request.options.graph,
                                                "Which of its DAGs and datasets, from 1 [default: the last]");
  CLI::Option* const stage = dumping.add_option(
      "--stage", drawing.stage, "built, a pass, optimized, compiled or executed [default: executed]");
  CLI::Option* const diff = dumping.add_flag(
      "--diff", drawing.diff, "Mark what the stage changed; without --stage, what all the passes did");
  CLI::Option* const against =
      dumping.add_option("--against", request.against, "Compare with another job, in structure and time")
          ->type_name("JOB")
          ->excludes(diff);
  CLI::Option* const root =
      dumping.add_option("--root", drawing.root, "Only this node and what it depends on")->type_name("NAME");
  CLI::Option* const around =
      dumping.add_option("--around", drawing.around, "Only this node and its neighbours")->type_name("NAME");
  dumping
      .add_option_function<int>(
          "--depth", [&](int depth) { drawing.depth = depth; },
          "How many edges away a neighbour may be [default: 1]")
      ->check(from_to(0, INT_MAX))
      ->type_name("N")
      ->needs(around);
  CLI::Option* const expand = dumping.add_flag("--expand", drawing.expand, "Draw each call by itself");
  CLI::Option* const critical =
      dumping.add_flag("--critical", drawing.critical, "Draw only the critical path");
  dumping
      .add_option("--color", drawing.color,
                  "What the fills show [default: time if times differ, or else node]")
      ->check(CLI::IsMember({"time", "node", "state"}));
  CLI::Option* const report =
      dumping.add_flag("--report", request.wants_report, "Say what each pass did, as text or JSON");
  dumping.add_flag("--list", request.wants_list, "List the job's graphs, as text or JSON")
      ->excludes(report, stage, diff, against, around, calls, profile);
  calls->excludes(graph, stage, diff, report);
  profile->excludes(graph, stage, diff, report, root, around, expand, critical);
  report->excludes(stage, diff, against, around);
  CLI::Option* const format = dumping
                                  .add_option("--format", request.options.format,
                                              "What to write [default: the output's extension, or dot]")
                                  ->check(CLI::IsMember({"dot", "svg", "png", "json", "html"}));
  dumping
      .add_flag_callback(
          "--json", [&] { request.options.format = "json"; }, "The same as --format json")
      ->excludes(format);
  dumping.add_option("-o,--output", request.output, "Write there instead of to standard output")
      ->type_name("FILE");
}

}  // namespace

void declare_job_commands(command_line& line) {
  add_submit_command(line);
  add_logs_cancel_and_fetch(line);
  add_dump_command(line);
}

}  // namespace troupe::cli
