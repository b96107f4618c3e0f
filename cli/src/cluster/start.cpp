#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <list>
#include <nlohmann/json.hpp>

#include "admin/connect.hpp"
#include "base/machine/address.hpp"
#include "base/machine/credentials.hpp"
#include "base/machine/home.hpp"
#include "base/time.hpp"
#include "cluster/stop.hpp"
#include "commands.hpp"
#include "services/launch/child.hpp"
#include "services/launch/environment.hpp"
#include "stop_signals.hpp"
#include "troupe/detail/formats/arrow_module.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr auto node_start_time_max = 60s;

/// Starts node processes one by one. If the command fails, those that it started are stopped again.
class node_starter {
public:
  node_starter(const home& state, const start_options& options) : state_{state}, options_{options} {}
  node_starter(node_starter&&) = delete;
  ~node_starter() { end_processes(to_stop_, SIGTERM); }

  std::string start(const address& listen, const std::string& join) {
    pipe_ends report = make_pipe();
    const descriptor nowhere = open_file("/dev/null", O_WRONLY);
    const child& node = nodes_.emplace_back(child_config{
        .executable = std::filesystem::read_symlink("/proc/self/exe"),
        .arguments = arguments(listen, join),
        .environment = environment_with(
            {"TROUPE_HOME=" + state_.path().string(), "TROUPE_LOCAL=" + state_.local().string(),
             fmt::format("{}={}", formats::arrow_folder_variable, formats::arrow_folder().string())}),
        .folder = state_.path(),
        .output = report.writing.get(),
        .errors = options_.foreground ? -1 : nowhere.get(),
        .outlives_parent = !options_.foreground});
    to_stop_.push_back(node.pid());
    report.writing = {};

    const std::string said = read_line(report.reading, node_start_time_max);
    if (said.starts_with("ready ")) return said.substr(said.find(' ') + 1);
    throw error{said.empty() ? "a node did not start: see the logs in " + (state_.local() / "nodes").string()
                             : said};
  }

  std::size_t count() const { return nodes_.size(); }
  void leave_running() { to_stop_.clear(); }

  /// Returns false if the first node failed before a signal came.
  bool stay_until(const descriptor& stop_signal) {
    std::array<pollfd, 2> events{{{stop_signal.get(), POLLIN, 0}, {nodes_.front().ended().get(), POLLIN, 0}}};
    while (poll(events.data(), events.size(), -1) < 0 && errno == EINTR) {
    }
    const bool is_ctrl_c = events[0].revents != 0 && take_signal(stop_signal) == SIGINT;
    end_processes(std::exchange(to_stop_, {}), is_ctrl_c ? SIGINT : SIGTERM);
    return events[0].revents != 0 || nodes_.front().reap().value_or(exit_status{1, {}}).code == 0;
  }

private:
  std::vector<std::string> arguments(const address& listen, const std::string& join) const {
    node_options each = options_.each;
    if (!each.spill_dir.empty()) each.spill_dir = std::filesystem::absolute(each.spill_dir);
    std::vector<std::string> words{"troupe", "node", "--listen=" + to_string(listen)};
    if (!join.empty()) words.push_back("--join=" + join);
    std::ranges::move(size_flags(each), std::back_inserter(words));
    return words;
  }

  const home& state_;
  const start_options& options_;
  std::list<child> nodes_;
  std::vector<int> to_stop_;
};

void create_cluster_if_new(const home& state, cluster_identity& cluster) {
  if (!cluster.id.empty() && cluster.listen.empty()) {
    throw error{fmt::format("{} belongs to the cluster at {}: use --join, or another TROUPE_HOME",
                            state.path().string(), cluster.head_address)};
  }
  if (!std::filesystem::exists(state.authority())) {
    if (std::filesystem::exists(state.credentials())) {
      throw error{fmt::format(
          "{} is there without {}, and would be replaced: move it away, or use another TROUPE_HOME",
          state.credentials().string(), state.authority().filename().string())};
    }
    create_authority(cluster.id.empty() ? random_name() + random_name() : cluster.id, state.authority());
  }
  renew_own_credentials(state.authority());
  cluster.id = identity_of(state.credentials()).cluster;
}

cluster_identity start_head(const home& state, const start_options& options, node_starter& nodes) {
  cluster_identity cluster = state.identity().value_or(cluster_identity{});
  create_cluster_if_new(state, cluster);
  const address before = cluster.listen.empty() ? address{} : address::parse(cluster.listen);
  address listen = options.each.listen.empty() ? address{before.host} : address::parse(options.each.listen);
  const bool reuses_port = listen.port == 0 && before.port != 0;
  if (reuses_port) listen.port = before.port;
  try {
    cluster.head_address = nodes.start(listen, {});
  } catch (const error& cause) {
    // Change the port only if no other node runs, since such a node would try the old port for ever.
    const bool is_alone = listen.host.starts_with("127.") && state.running_nodes().empty();
    if (!reuses_port || !is_alone || !std::string_view{cause.what()}.starts_with("cannot listen")) throw;
    cluster.head_address = nodes.start({listen.host, 0}, {});
    fmt::print(stderr, "troupe: the cluster's port {} has been taken, so it has a new one\n", listen.port);
  }
  cluster.listen = to_string(address{listen.host, address::parse(cluster.head_address).port});
  state.save(cluster);
  return cluster;
}

std::string start_own_cluster(const home& state, const start_options& options, node_starter& nodes) {
  const std::vector<local_node> running = state.running_nodes();
  const bool has_head = std::ranges::any_of(running, &local_node::head);
  if (has_head && !options.top_up) {
    throw error{fmt::format("a cluster is already running in {}: see `troupe status`, or `troupe stop` it",
                            state.path().string())};
  }
  const cluster_identity cluster = has_head ? state.identity().value() : start_head(state, options, nodes);
  while (std::cmp_less(running.size() + nodes.count(), options.nodes))
    nodes.start({address::parse(cluster.listen).host, 0}, cluster.head_address);
  return cluster.head_address;
}

void join_cluster(const home& state, const start_options& options, node_starter& nodes) {
  const std::string& head = options.each.join;
  // The other nodes must be able to reach this one, so it listens on the side that faces the head.
  const std::string facing_head = own_address(connect_to(address::parse(head), 5s)).host;
  address listen = options.each.listen.empty() ? address{facing_head} : address::parse(options.each.listen);
  std::string given =
      options.credentials.empty() ? environment_variable("TROUPE_CREDENTIALS") : options.credentials;
  if (given.empty() && !std::filesystem::exists(state.credentials()))
    throw input_error{"--join needs --credentials: a file from `troupe credentials issue --node NAME`"};
  warn_if_exposed(given);
  if (given.empty()) given = state.credentials().string();
  if (const credential_identity own = identity_of(given); own.role == credential_role::teammate) {
    throw input_error{fmt::format(
        "{} lets {} run jobs, but not a node: `troupe credentials issue --node NAME` gives a file that does",
        given, own.name)};
  }
  state.adopt(given, head);
  for (auto count = options.top_up ? std::ssize(state.running_nodes()) : 0; count < options.nodes; ++count) {
    nodes.start(listen, head);
    listen.port = 0;
  }
}

}  // namespace

std::vector<std::string> size_flags(const node_options& options) {
  std::vector<std::string> words;
  if (options.cpus) words.push_back(fmt::format("--cpus={}", *options.cpus));
  if (options.gpus) words.push_back(fmt::format("--gpus={}", *options.gpus));
  if (options.memory_bytes) words.push_back(fmt::format("--memory-bytes={}", *options.memory_bytes));
  if (options.memory_limit > 0) words.push_back(fmt::format("--memory-limit={}", options.memory_limit));
  if (!options.spill_dir.empty()) words.push_back("--spill-dir=" + options.spill_dir);
  if (options.store_bytes > 0) words.push_back(fmt::format("--store-bytes={}", options.store_bytes));
  for (const std::string& resource : options.resources) words.push_back("--resource=" + resource);
  for (const std::string& label : options.labels) words.push_back("--label=" + label);
  return words;
}

int start(const start_options& options) {
  const descriptor stop_signal = options.foreground ? catch_stop_signals() : descriptor{};
  const home state;
  state.create();
  node_starter nodes{state, options};
  std::string head = options.each.join;
  if (head.empty()) {
    head = start_own_cluster(state, options, nodes);
  } else {
    join_cluster(state, options, nodes);
  }

  if (options.json) {
    fmt::print("{}\n", nlohmann::json{{"nodes_started", nodes.count()}, {"address", head}}.dump());
  } else {
    fmt::print("Started {} node{}. The head is at {}.\n", nodes.count(), nodes.count() == 1 ? "" : "s", head);
  }
  std::fflush(stdout);
  if (options.foreground && nodes.count() > 0) return nodes.stay_until(stop_signal) ? 0 : 1;
  nodes.leave_running();
  return 0;
}

}  // namespace troupe::cli
