#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "commands.hpp"
#include "node/home.hpp"
#include "node/node.hpp"
#include "resource_flag.hpp"
#include "stop_signals.hpp"
#include "troupe/detail/actor.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

/// The node supervises its programs' actors, so this executable must link actors/ although it starts none.
[[gnu::used]] const auto links_actors = &start_actor;

node_folder claim_folder(const home& state, bool is_head) {
  for (int number = is_head ? 0 : 1;; ++number) {
    if (auto folder = node_folder::claim(state.node_path(number))) return std::move(*folder);
    if (is_head) throw error{"a cluster is already running in " + state.path().string()};
  }
}

node_config configure(const node_options& options, const home& state, const node_folder& folder) {
  node_config config{.cpus = options.cpus, .store_bytes = options.store_bytes};
  for (const std::string& flag : options.resources) config.resources.insert(*parse_resource(flag));
  if (options.gpus) config.resources[gpu_resource] = *options.gpus;
  if (options.memory_bytes) config.resources[memory_resource] = static_cast<double>(*options.memory_bytes);
  config.spill_folder =
      options.spill_dir.empty() ? folder.path() / "spill" : std::filesystem::path{options.spill_dir};
  config.cluster = {.credentials = state.credentials(),
                    .folder = folder.path(),
                    .listen = address::parse(options.listen),
                    .join = options.join.empty() ? std::nullopt : std::optional{address::parse(options.join)},
                    .database = state.database(),
                    .on_head_lost = [] {
                      spdlog::warn("the head has gone");
                      kill(getpid(), SIGTERM);
                    }};
  return config;
}

/// Unless it has a standard error of its own, as it does in the foreground.
void log_to(const std::filesystem::path& file) {
  std::error_code ignored;
  if (std::filesystem::read_symlink("/proc/self/fd/2", ignored) == "/dev/null") {
    dup2(open_file(file, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND).get(), STDERR_FILENO);
  }
  spdlog::set_default_logger(spdlog::stderr_logger_mt("troupe"));
}

/// `start` reads standard output to its end.
void report(const std::string& line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

}  // namespace

int run_node(const node_options& options) {
  const descriptor stop_signal = catch_stop_signals();
  std::signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();
  try {
    const home state;
    const node_folder folder = claim_folder(state, options.join.empty());
    log_to(folder.path() / "log");
    const node_config config = configure(options, state, folder);
    std::filesystem::remove_all(folder.path() / "programs");

    const node running{config};
    const std::string at = to_string(running.listening_at());
    folder.announce({getpid(), running.id(), at, options.join.empty()});
    spdlog::info("node {} listens at {}", to_string(running.id()), at);
    report("ready " + at);

    signalfd_siginfo received{};
    while (read(stop_signal.get(), &received, sizeof received) < 0 && errno == EINTR) {
    }
    spdlog::info("node {} stops", to_string(running.id()));
    return 0;
  } catch (const std::exception& cause) {
    report(cause.what());
    return 1;
  }
}

}  // namespace troupe::cli
