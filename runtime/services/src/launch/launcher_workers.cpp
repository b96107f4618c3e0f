// How the launcher starts a worker: by itself, or from its job's fork server.

#include <fmt/format.h>

#include "launch/launcher.hpp"
#include "services/launch/environment.hpp"

namespace troupe::detail {
namespace {

constexpr auto start_time_max = 60s;
/// A server costs as much as a worker, so a job with only a few workers gets none.
constexpr int workers_before_forking = 2;
constexpr auto fork_server_idle_time = 10s;

std::vector<std::string> variables_for(const worker_profile& profile, const code_bundle& code) {
  // Later variables win, so a submitter may override the number of threads but not the GPUs.
  std::vector<std::string> variables{fmt::format("OMP_NUM_THREADS={}", profile.threads)};
  variables.insert(variables.end(), code.environment.begin(), code.environment.end());
  // Python's workers that reserve no GPU see them all, as Ray's do.
  if (profile.gpus && (!profile.gpus->empty() || code.command.empty()))
    variables.push_back("CUDA_VISIBLE_DEVICES=" + *profile.gpus);
  variables.push_back("TROUPE_GPUS=" + profile.gpus.value_or(""));
  variables.push_back("TROUPE_ENVIRONMENT=" + profile.environment);
  return variables;
}

}  // namespace

void launcher::start_worker(const worker_wanted& wanted, const job& of) {
  if (threads_) return threads_.start(wanted, of.installed.code.max_cpus);
  // Only an interpreter is slow to start. Libraries read their variables as they load, so each profile has a
  // server.
  if (of.installed.code.command.empty()) return launch(wanted, of, nullptr);
  worker_source& source = sources_[wanted.profile];
  source.used_at = out_.now();
  if (++source.workers > workers_before_forking && !source.server && !source.has_failed) {
    try {
      require_descriptors();
      source.server = std::make_unique<fork_server>(
          config_for(of.installed, variables_for(wanted.profile, of.installed.code)));
      host_.arm(source.server->socket().get());
      fork_server_tick_.arm();
    } catch (const error&) {
      // The worker's own start says what is lacking.
    }
  }
  if (source.server && !source.server->is_ready()) return source.waiting.push_back(wanted);
  launch(wanted, of, source.server.get());
  if (source.server && !source.server->is_ready()) stop_fork_server(source, true);
}

void launcher::launch(const worker_wanted& wanted, const job& of, fork_server* server) {
  const auto& [worker, profile] = wanted;
  const code_bundle& code = of.installed.code;
  const std::string orders = as_variable(
      worker_orders{worker, {profile.job, code.max_cpus}, static_cast<bool>(head_), wall_clock_ns()});

  host_.on_worker_started(worker);
  try {
    require_descriptors();
    auto running = std::make_unique<job_process>(host_, of.presence, of.installed,
                                                 variables_for(profile, code), orders, worker, server);
    processes_.emplace(++last_process_, process{std::move(running), worker, profile.job});
    out_.remind(start_time_max, process_overdue{last_process_, start_time_max});
  } catch (const std::exception& cause) {
    host_.on_worker_ended(worker, fmt::format("{}{}", never_ran, cause.what()));
  }
}

bool launcher::on_fork_server_ready(int fd) {
  for (auto& [profile, source] : sources_) {
    if (!source.server || source.server->socket().get() != fd || source.server->is_ready()) continue;
    source.server->await_readiness() ? start_waiting(source) : stop_fork_server(source, true);
    return true;
  }
  return false;
}

void launcher::start_waiting(worker_source& source) {
  for (const worker_wanted& each : std::exchange(source.waiting, {}))
    start_worker(each, jobs_.at(each.profile.job));
}

void launcher::stop_fork_server(worker_source& source, bool has_failed) {
  host_.forget(source.server->socket().get());
  source.server.reset();
  source.has_failed = has_failed;
  start_waiting(source);
}

void launcher::on(endpoint, const fork_server_tick&) {
  fork_server_tick_.fired();
  for (auto& [profile, source] : sources_) {
    if (!source.server) continue;
    const bool is_idle = out_.now() - source.used_at >= fork_server_idle_time;
    is_idle ? stop_fork_server(source, !source.server->is_ready()) : fork_server_tick_.arm();
  }
}

void launcher::end_sources(endpoint job_id, const std::string& reason) {
  std::erase_if(sources_, [&](const auto& each) {
    const auto& [profile, source] = each;
    if (profile.job != job_id) return false;
    for (const worker_wanted& unstarted : source.waiting) host_.on_worker_ended(unstarted.worker, reason);
    if (source.server) host_.forget(source.server->socket().get());
    return true;
  });
}

}  // namespace troupe::detail
