#pragma once

// Each command returns its exit status, or throws an error for `main` to print.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "admin/target.hpp"
#include "troupe/detail/dump.hpp"

namespace troupe::cli {

using namespace detail::observing;

struct node_options {
  std::optional<double> cpus;
  std::optional<int> gpus;
  std::optional<std::uint64_t> memory_bytes;
  std::uint64_t memory_limit = 0;
  std::vector<std::string> resources;  ///< `NAME=AMOUNT`.
  std::vector<std::string> labels;     ///< `KEY=VALUE`.
  std::uint64_t store_bytes = 0;
  std::string spill_dir;
  std::string listen;
  std::string join;
};

struct start_options {
  int nodes = 1;
  node_options each;
  std::string credentials;
  bool foreground = false;
  bool top_up = false;
  bool json = false;
};

struct submit_options {
  std::vector<std::string> command;
  std::vector<std::string> environment;
  std::string working_dir;
  std::string python;
  std::string requirements;
  double max_cpus = 0;
  int restarts = 0;
  bool detach = false;
};

int start(const start_options& options);
/// What `start` runs for each node. It says `ready ADDRESS`, or what went wrong, on standard output.
int run_node(const node_options& options);
int stop(bool purge);
/// What a program runs in order to attach without a node. It says `ready NAME`, or what went wrong.
int run_bridge(const target& cluster);

std::vector<std::string> size_flags(const node_options& options);

int new_project(const std::string& name, bool in_python);
int print_completion(const std::string& shell);

int up(const std::string& file);
int down(const std::string& file, bool keep_state);

struct drain_options {
  std::string node;
  double timeout_seconds = 300;
  bool force = false;
  bool undo = false;
};

int drain(const target& cluster, const drain_options& options);

struct autoscale_options {
  std::string start;
  std::string stop;
  int hosts_min = 0;
  int hosts_max = 0;
  double delay_seconds = 2;
  double idle_seconds = 300;
  double start_seconds = 600;
  node_options each;
};

int autoscale(const target& cluster, const autoscale_options& options);
int show_demand(const target& cluster, bool json);

/// Without an `output`, the file is `NAME.pem`.
int issue_credentials(const target& cluster, const std::string& name, const std::string& output,
                      bool is_for_node);
int replace_credentials(const target& cluster);
int revoke_credentials(const target& cluster, const std::string& name);
int list_credentials(const target& cluster, bool json);

int list_cache(const target& cluster, bool json);
int clear_cache(const target& cluster, const std::string& function);

int status(const target& cluster, bool json);
int list(const target& cluster, const std::string& what, bool json);

/// Without an `output`, the file is named after the job.
int write_timeline(const target& cluster, const std::string& job, const std::string& output);
int print_explanation(const target& cluster, const std::string& id, bool json);
/// `id` names a job or a process. If it is empty, all stacks are printed.
int print_stacks(const target& cluster, const std::string& id);
int print_metrics(const target& cluster);

struct dashboard_options {
  int port = 0;
  bool foreground = false;
};

int dashboard(const target& cluster, const dashboard_options& options);

int submit(const target& cluster, const submit_options& options);
int logs(const target& cluster, const std::string& job, bool follow);
int cancel(const target& cluster, const std::string& job);
/// Without an `output`, the files go to a folder named after the job.
int fetch(const target& cluster, const std::string& job, const std::string& output);
/// Without a `format` in the options, the output file's extension decides.
struct dump_request {
  detail::dump_options options{.format = ""};
  std::string against{};
  bool wants_report = false;
  bool wants_list = false;
  bool wants_calls = false;
  bool wants_profile = false;
  std::string output{};
};

int dump(const target& cluster, const std::string& job, dump_request request);

}  // namespace troupe::cli
