#include <fmt/format.h>
#include <sys/prctl.h>
#include <tbb/global_control.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "base/fork.hpp"
#include "base/machine/home.hpp"
#include "core/calls/library_functions.hpp"
#include "debugger.hpp"
#include "in_process.hpp"
#include "node/node.hpp"
#include "services/launch/environment.hpp"
#include "services/launch/fork_server.hpp"
#include "services/launch/libraries.hpp"
#include "troupe/cluster.hpp"
#include "troupe/detail/job.hpp"
#include "worker.hpp"
#include "worker/crash_report.hpp"
#include "worker/far_attachment.hpp"
#include "worker/start.hpp"

namespace troupe {
namespace detail {
namespace {

struct program_state {
  std::mutex mutex;
  std::unique_ptr<in_process_workers> worker_threads;
  std::unique_ptr<node> private_node;
  std::vector<std::function<void()>> end_hooks;
};

/// Never destroyed: after `exit`, the node's threads run until the process is gone.
program_state& program() {
  static auto* const only = new program_state;
  return *only;
}

[[noreturn]] void serve_as_worker(const worker_orders& orders, const char* program_name,
                                  const extension& extended) {
  // A worker may be killed at any moment, and what it has printed should not die with it.
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  report_crashes();
  report_uncaught_exceptions();
  prctl(PR_SET_NAME, std::filesystem::path{program_name}.filename().c_str());
  worker_hooks = {load_library_of, environment_variable("TROUPE_DEBUG").empty() ? nullptr : wait_if_debugged};
  // Limit TBB, or every worker would start a thread for each of the node's cores.
  std::optional<tbb::global_control> own_cpus;
  if (int threads = 0; std::istringstream{environment_variable("OMP_NUM_THREADS")} >> threads && threads > 0)
    own_cpus.emplace(tbb::global_control::max_allowed_parallelism, threads);
  try {
    const auto process = std::make_shared<session>(greet_node(orders.self.node, orders.self), orders.job,
                                                   orders.keeps_records, extended.make_queues);
    set_current_session(process);
    worker{*process, worker::home::process}.serve(orders.launched_ns);
  } catch (const std::exception& cause) {
    add_to_crash_report(fmt::format("! {}\n", cause.what()));
  }
  _exit(1);
}

std::unique_ptr<node> start_private_node(const init_options& options, const extension& extended,
                                         in_process_workers* threads) {
  demand size = make_demand(
      {.cpus = options.cpus, .gpus = options.gpus.value_or(0).value(), .resources = options.resources});
  if (options.gpus) size.resources[gpu_resource] = *options.gpus;
  const std::string temporary = environment_variable("TMPDIR");
  if (options.store_bytes < 0) {
    throw input_error{fmt::format("store_bytes must be 0 or more, not {}", options.store_bytes.value())};
  }
  return std::make_unique<node>(node_config{
      .cpus = size.cpus > 0 ? std::optional{size.cpus} : std::nullopt,
      .resources = size.resources,
      .store_bytes = static_cast<std::uint64_t>(options.store_bytes),
      .spill_folder = !options.spill_dir.empty() ? options.spill_dir
                      : !temporary.empty()       ? temporary
                                                 : "/var/tmp",
      .extended = extended,
      .start_worker_thread =
          threads ? worker_starter{std::bind_front(&in_process_workers::start, threads)} : nullptr});
}

void start_job(program_description described, const init_options& options, const extension& extended) {
  const std::optional<program_orders> submitted = read_program_orders();
  if (submitted) {
    // A submitted program's output goes to a pipe, but a user is watching, so flush each line.
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    report_crashes();
  }
  const std::string address =
      options.address.empty() ? environment_variable("TROUPE_ADDRESS") : options.address;
  // A submitted program belongs to its cluster, a command must reach it, and an interpreter is its own
  // worker.
  const bool is_in_process = (options.in_process || environment_variable("TROUPE_IN_PROCESS") == "1") &&
                             !submitted && !described.is_command && described.worker_command.empty();
  auto threads = is_in_process ? std::make_unique<in_process_workers>(extended.make_queues) : nullptr;
  std::unique_ptr<node> private_node = is_in_process || (!submitted && address.empty())
                                           ? start_private_node(options, extended, threads.get())
                                           : nullptr;
  const bool is_far = !private_node && attaches_from_afar(address);
  const node_id home_node = submitted      ? submitted->node
                            : private_node ? private_node->id()
                            : is_far       ? start_bridge(address)
                                           : home{}.node_for(address);

  const auto process = std::make_shared<session>(greet_node(home_node, {}),
                                                 job_terms{.max_cpus = submitted ? submitted->max_cpus : 0},
                                                 !private_node, extended.make_queues);
  process->link.is_far = is_far;
  process->start();
  std::vector<std::string> environment = submitted ? submitted->environment : troupe_variables();
  environment.insert(environment.end(), described.environment.begin(), described.environment.end());
  // An interpreter is not shipped, so neither are its libraries.
  std::vector<std::string> libraries;
  if (!private_node && described.worker_command.empty()) libraries = own_libraries();
  process->ask<std::monostate>(process->local(port::launcher),
                               job_opened{.name = submitted ? submitted->job_name : "",
                                          .pid = getpid(),
                                          .code = {.arguments = std::move(described.arguments),
                                                   .environment = std::move(environment),
                                                   .folder = working_folder(),
                                                   .command = std::move(described.worker_command)},
                                          .library_paths = std::move(libraries),
                                          .is_command = described.is_command});
  set_current_session(process);
  program().worker_threads = std::move(threads);
  program().private_node = std::move(private_node);
}

[[noreturn]] void serve_as_executor(std::int64_t recovery, const extension& extended) {
  int status = 0;
  try {
    extended.recover_detached(recovery);
  } catch (const std::exception& cause) {
    fmt::print(stderr, "troupe: {}\n", cause.what());
    status = 1;
  }
  current_session()->leave();
  _exit(status);
}

void run_end_hooks() {
  std::unique_lock lock{program().mutex};
  const auto hooks = std::exchange(program().end_hooks, {});
  lock.unlock();
  for (const auto& hook : hooks) {
    try {
      hook();
    } catch (const std::exception& cause) {
      fmt::print(stderr, "troupe: {}\n", cause.what());
    }
  }
}

}  // namespace

void fork_workers(function_ref<void()> before, function_ref<void(bool)> after) {
  serve_forks(before, after);
}

void at_job_end(std::function<void()> hook) {
  const std::lock_guard lock{program().mutex};
  program().end_hooks.push_back(std::move(hook));
}

void serve_if_ordered(const program_description& described, const extension& extended) {
  const auto orders = take_worker_orders();
  if (!orders) return;
  raise_descriptor_limit();
  serve_as_worker(*orders,
                  described.arguments.empty() ? program_invocation_name : described.arguments.front().c_str(),
                  extended);
}

void start_process(program_description described, const init_options& options, const extension& extended) {
  refuse_if_forked();
  if (current_session_if_any()) {
    throw input_error{"troupe::init has been called already: call it once, first in main"};
  }
  if (described.arguments.empty()) described.arguments.emplace_back(program_invocation_name);
  serve_if_ordered(described, extended);
  raise_descriptor_limit();
  start_job(std::move(described), options, extended);
  if (const auto orders = read_program_orders(); orders && orders->recovery != 0)
    serve_as_executor(orders->recovery, extended);
}

}  // namespace detail

cluster::~cluster() {
  using namespace detail;
  if (!active_ || is_forked()) return;
  run_end_hooks();
  current_session()->leave();
  set_current_session(nullptr);
  program().private_node.reset();
  program().worker_threads.reset();
}

}  // namespace troupe
