#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <list>
#include <sstream>

#include "base/time.hpp"
#include "commands.hpp"
#include "launch/child.hpp"
#include "launch/environment.hpp"
#include "node/address.hpp"
#include "node/credentials.hpp"
#include "node/home.hpp"
#include "stop.hpp"
#include "stop_signals.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr int node_start_ms_max = 60'000;

/// Starts node processes one by one. If the command fails, those that it started are stopped again.
class node_starter {
public:
  node_starter(const home& state, const start_options& options) : state_{state}, options_{options} {}
  node_starter(const node_starter&) = delete;
  node_starter& operator=(const node_starter&) = delete;
  ~node_starter() { end_processes(to_stop_); }

  /// Returns the node's address.
  std::string start(const address& listen, const std::string& join) {
    pipe_ends report = make_pipe();
    const descriptor nowhere = open_file("/dev/null", O_WRONLY);
    const child& node = nodes_.emplace_back(
        child_config{.executable = std::filesystem::read_symlink("/proc/self/exe"),
                     .arguments = arguments(listen, join),
                     .environment = environment_with({"TROUPE_HOME=" + state_.path().string()}),
                     .folder = state_.path(),
                     .output = report.writing.get(),
                     .errors = options_.foreground ? -1 : nowhere.get(),
                     .outlives_parent = !options_.foreground});
    to_stop_.push_back(node.pid());
    report.writing = {};

    const std::string said = read_line(report.reading);
    if (said.starts_with("ready ")) return said.substr(said.find(' ') + 1);
    throw error{said.empty() ? "a node did not start: see the logs in " + (state_.path() / "nodes").string()
                             : said};
  }

  void leave_running() { to_stop_.clear(); }

  /// Returns false if the first node failed before a signal came.
  bool stay_until(const descriptor& stop_signal) {
    std::array<pollfd, 2> events{{{stop_signal.get(), POLLIN, 0}, {nodes_.front().ended().get(), POLLIN, 0}}};
    while (poll(events.data(), events.size(), -1) < 0 && errno == EINTR) {
    }
    end_processes(std::exchange(to_stop_, {}));
    return events[0].revents != 0 || nodes_.front().reap().value_or(exit_status{1, {}}).code == 0;
  }

private:
  std::vector<std::string> arguments(const address& listen, const std::string& join) const {
    const node_options& each = options_.each;
    std::vector<std::string> words{"troupe", "node", "--listen=" + to_string(listen)};
    if (!join.empty()) words.push_back("--join=" + join);
    if (each.cpus) words.push_back(fmt::format("--cpus={}", *each.cpus));
    if (each.gpus) words.push_back(fmt::format("--gpus={}", *each.gpus));
    if (each.memory_bytes) words.push_back(fmt::format("--memory-bytes={}", *each.memory_bytes));
    if (!each.spill_dir.empty())
      words.push_back("--spill-dir=" + std::filesystem::absolute(each.spill_dir).string());
    if (each.store_bytes > 0) words.push_back(fmt::format("--store-bytes={}", each.store_bytes));
    for (const std::string& resource : each.resources) words.push_back("--resource=" + resource);
    return words;
  }

  static std::string read_line(const descriptor& pipe) {
    std::string line;
    pollfd readable{pipe.get(), POLLIN, 0};
    for (char c = 0; poll(&readable, 1, node_start_ms_max) > 0 && read(pipe.get(), &c, 1) == 1 && c != '\n';)
      line += c;
    return line;
  }

  const home& state_;
  const start_options& options_;
  std::list<child> nodes_;
  std::vector<int> to_stop_;
};

/// Returns the head's address.
std::string start_head(const home& state, const start_options& options, node_starter& nodes) {
  cluster_identity cluster = state.identity().value_or(cluster_identity{});
  if (!cluster.id.empty() && cluster.listen.empty()) {
    throw error{fmt::format("{} belongs to the cluster at {}: use --join, or another TROUPE_HOME",
                            state.path().string(), cluster.head_address)};
  }
  if (!state.running_nodes().empty()) {
    throw error{fmt::format("a cluster is already running in {}: see `troupe status`, or `troupe stop` it",
                            state.path().string())};
  }
  if (!std::filesystem::exists(state.credentials())) {
    create_credentials(cluster.id.empty() ? random_name() + random_name() : cluster.id, state.authority(),
                       state.credentials());
  }
  cluster.id = cluster_of(state.credentials());

  address listen = options.each.listen.empty() ? address{} : address::parse(options.each.listen);
  const bool reuses_port = listen.port == 0 && !cluster.listen.empty();
  if (reuses_port) listen.port = address::parse(cluster.listen).port;
  try {
    cluster.head_address = nodes.start(listen, {});
  } catch (const error& cause) {
    if (!reuses_port || !std::string_view{cause.what()}.starts_with("cannot listen")) throw;
    cluster.head_address = nodes.start({listen.host, 0}, {});
    fmt::print(stderr, "troupe: the cluster's port {} has been taken, so it has a new one\n", listen.port);
  }
  cluster.listen = to_string(address{listen.host, address::parse(cluster.head_address).port});
  state.save(cluster);
  return cluster.head_address;
}

/// Keeps a copy of the credentials, so that every later command on this machine finds them.
void adopt_credentials(const home& state, const start_options& options) {
  if (options.credentials.empty() && !std::filesystem::exists(state.credentials())) {
    throw input_error{"--join needs --credentials: the file credentials.pem from the head's TROUPE_HOME"};
  }
  const std::filesystem::path given =
      options.credentials.empty() ? state.credentials().string() : options.credentials;
  const std::string id = cluster_of(given);
  if (const auto known = state.identity()) {
    if (known->id == id && (!known->listen.empty() || known->head_address == options.each.join)) return;
    if (!known->listen.empty() || !state.running_nodes().empty()) {
      throw error{fmt::format("{} holds another cluster: use another TROUPE_HOME", state.path().string())};
    }
  }
  std::ostringstream contents;
  contents << std::ifstream{given}.rdbuf();
  replace_file(state.credentials(), contents.view());
  state.save({id, options.each.join});
}

}  // namespace

int start(const start_options& options) {
  const descriptor stop_signal = options.foreground ? catch_stop_signals() : descriptor{};
  const home state;
  state.create();
  node_starter nodes{state, options};

  std::string head = options.each.join;
  address listen = options.each.listen.empty() ? address{} : address::parse(options.each.listen);
  if (head.empty()) {
    head = start_head(state, options, nodes);
  } else {
    // The other nodes must be able to reach this one, so it listens on the side that faces the head.
    const std::string facing_head = require_reachable(address::parse(head), 5s);
    if (options.each.listen.empty()) listen.host = facing_head;
    adopt_credentials(state, options);
    nodes.start(listen, head);
  }
  for (int started = 1; started < options.nodes; ++started) nodes.start({listen.host, 0}, head);

  fmt::print("Started {} node{}. The head is at {}.\n", options.nodes, options.nodes == 1 ? "" : "s", head);
  std::fflush(stdout);
  if (options.foreground) return nodes.stay_until(stop_signal) ? 0 : 1;
  nodes.leave_running();
  return 0;
}

}  // namespace troupe::cli
