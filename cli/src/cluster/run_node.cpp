#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <tbb/global_control.h>
#include <unistd.h>

#include "actors/extension.hpp"
#include "base/machine/home.hpp"
#include "cluster/resource_flag.hpp"
#include "commands.hpp"
#include "dashboard/manager.hpp"
#include "links/joining.hpp"
#include "node/node.hpp"
#include "stop_signals.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr std::size_t log_bytes_max = std::size_t{8} << 20;
constexpr int rejoining_interval_ms = 1000;

node_folder claim_folder(const home& state, bool is_head) {
  for (int number = is_head ? 0 : 1;; ++number) {
    if (auto folder = node_folder::claim(state.node_path(number))) return std::move(*folder);
    if (is_head) throw error{"a cluster is already running in " + state.path().string()};
  }
}

node_config configure(const node_options& options, const home& state, const node_folder& folder) {
  node_config config{
      .cpus = options.cpus, .store_bytes = options.store_bytes, .memory_limit = options.memory_limit};
  for (const std::string& flag : options.resources) config.resources.insert(*parse_resource(flag));
  // A label is a resource of which there is plenty.
  for (const std::string& label : options.labels) config.resources[label_prefix + label] = label_amount;
  if (options.gpus) config.resources[gpu_resource] = *options.gpus;
  if (options.memory_bytes) config.resources[memory_resource] = static_cast<double>(*options.memory_bytes);
  config.spill_folder =
      options.spill_dir.empty() ? folder.path() / "spill" : std::filesystem::path{options.spill_dir};
  config.extended = actor_extension();
  config.cluster =
      with_links({.credentials = options.join.empty() ? state.head_credentials() : state.credentials(),
                  .folder = folder.path(),
                  .listen = address::parse(options.listen),
                  .join = options.join.empty() ? std::nullopt : std::optional{address::parse(options.join)},
                  .database = state.database(),
                  .authority = state.authority(),
                  .folder_id = folder.folder_id(),
                  .head_services = {{dashboard_port, make_dashboard_manager}}});
  return config;
}

/// Logs to standard error instead if that is not /dev/null, as in the foreground.
void log_to(const std::filesystem::path& file) {
  std::error_code ignored;
  if (std::filesystem::read_symlink("/proc/self/fd/2", ignored) != "/dev/null")
    return spdlog::set_default_logger(spdlog::stderr_logger_mt("troupe"));
  // What a crash prints belongs in the current file too.
  spdlog::file_event_handlers events;
  events.after_open = [](const spdlog::filename_t&, std::FILE* opened) {
    dup2(fileno(opened), STDERR_FILENO);
  };
  spdlog::set_default_logger(spdlog::rotating_logger_mt("troupe", file, log_bytes_max, 1, false, events));
  spdlog::flush_on(spdlog::level::info);
  spdlog::set_error_handler([](const std::string&) {});
}

/// Lets go of standard output after the line, since `start` reads that pipe to its end.
void report(const std::string& line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

/// Returns true if the node was cut off, and a new node is to take its place.
bool serve(node& running, const descriptor& stop_signal) {
  std::array<pollfd, 2> events{
      {{stop_signal.get(), POLLIN, 0}, {running.cluster().ending().get(), POLLIN, 0}}};
  while (poll(events.data(), events.size(), -1) < 0 && errno == EINTR) {
  }
  const bool is_signalled = events[0].revents != 0;
  if (is_signalled && take_signal(stop_signal) == SIGINT) running.cluster().stop_cluster();
  const bool starts_anew = !is_signalled && running.cluster().may_start_anew();
  spdlog::info("node {} {}", to_string(running.id()),
               starts_anew ? "has been cut off, and starts anew" : "stops");
  return starts_anew;
}

/// Returns false if a signal came first.
bool start_anew(std::optional<node>& running, node_config& config, const descriptor& stop_signal) {
  if (!config.cluster->join) config.cluster->listen.port = address::parse(running->listening_at()).port;
  running.reset();
  for (pollfd signalled{stop_signal.get(), POLLIN, 0};;) {
    try {
      running.emplace(config);
      return true;
    } catch (const std::exception& cause) {
      spdlog::warn("{}", cause.what());
    }
    if (poll(&signalled, 1, rejoining_interval_ms) > 0) return false;
  }
}

void announce(const node_folder& folder, const node& running, bool is_head) {
  spdlog::info("node {} listens at {}", to_string(running.id()), running.listening_at());
  folder.announce({getpid(), running.id(), running.listening_at(), is_head});
}

}  // namespace

int run_node(const node_options& options) {
  const descriptor stop_signal = catch_stop_signals();
  std::signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();
  // TBB starts its threads late, and ends the process if the kernel has none left by then.
  const tbb::global_control no_threads{tbb::global_control::max_allowed_parallelism, 1};
  try {
    const home state;
    const node_folder folder = claim_folder(state, options.join.empty());
    log_to(folder.path() / "log");
    node_config config = configure(options, state, folder);
    std::filesystem::remove_all(folder.path() / "programs");

    std::optional<node> running{config};
    announce(folder, *running, options.join.empty());
    report("ready " + running->listening_at());
    while (serve(*running, stop_signal) && start_anew(running, config, stop_signal))
      announce(folder, *running, options.join.empty());
    return 0;
  } catch (const std::exception& cause) {
    report(cause.what());
    return 1;
  }
}

}  // namespace troupe::cli
