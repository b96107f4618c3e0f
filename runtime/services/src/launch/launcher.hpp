#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <set>

#include "launch/job_process.hpp"
#include "launch/memory_guard.hpp"
#include "launch/private_history.hpp"
#include "launch/program_fence.hpp"
#include "launch/worker_threads.hpp"
#include "protocol/messages/load.hpp"
#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {

/// A reminder that a process's time to exit by itself, or to reach `init`, is up.
struct process_overdue {
  std::uint64_t process = 0;
  std::optional<std::chrono::seconds> starting_for{};
};

struct memory_tick {};
struct fork_server_tick {};

/// Starts and ends the processes of a node: workers for its scheduler, and submitted programs for the head.
class launcher final : public service {
public:
  /// A private node has no head and no `folder`: its workers run the program's own executable in place.
  launcher(outbox& out, process_host& host, const std::filesystem::path& folder, std::uint64_t memory_limit,
           double cpus, worker_starter start_thread);

  void receive(const frame& in) override;

  void on(endpoint from, job_opened message);
  void on(endpoint from, const job_forked& message);
  void on(endpoint from, const unreferenced& message);
  void on(endpoint from, const job_names_wanted& message);
  void on(endpoint from, const job_queried& message);
  void on(endpoint from, const job_described& message);
  void on(endpoint from, const record_made& message);
  /// Handles a notice for a job that has no program to print it.
  void on(endpoint from, const notice& message);
  void on(endpoint from, event_batch message);
  void on(endpoint from, const presence_wanted& message);
  void on(endpoint from, const load_wanted& message);
  void on(endpoint from, const worker_wanted& message);
  void on(endpoint from, const worker_connected& message);
  void on(endpoint from, const worker_killed& message);
  void on(endpoint from, const worker_hung_up& message);
  void on(endpoint from, const memory_tick& message);
  void on(endpoint from, const fork_server_tick& message);
  void on(endpoint from, const workers_described& message);
  void on(endpoint from, const program_wanted& message);
  void on(endpoint from, const program_cancelled& message);
  void on(endpoint from, const program_queried& message);
  void on(endpoint from, const descriptor_ready& message);
  void on(endpoint from, const output_stored& message);
  void on(endpoint from, const process_overdue& message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, const node_stopping& message);

private:
  struct job {
    std::shared_ptr<job_on_node> presence;
    installed_code installed;
    std::vector<worker_wanted> workers_wanted{};  ///< Queued until the executable arrives.
    object_id reference{};                        ///< Set only for a forked job.
  };

  struct process {
    std::unique_ptr<job_process> running;
    endpoint worker{};  ///< None for a submitted program.
    endpoint job{};
    bool connected = false;
    std::string killed_because{};
    std::map<endpoint, worker_activity> activities{};  ///< By job.
  };
  using process_map = std::map<std::uint64_t, process>;

  /// Where an interpreter's workers of one profile come from.
  struct worker_source {
    int workers = 0;  ///< Asked for so far.
    deadline used_at{};
    std::unique_ptr<fork_server> server{};
    std::vector<worker_wanted> waiting{};  ///< Until the server is ready.
    bool has_failed = false;
  };

  // In launcher_workers.cpp.
  void start_worker(const worker_wanted& wanted, const job& of);
  void launch(const worker_wanted& wanted, const job& of, fork_server* server);
  /// Returns false unless the descriptor is a fork server's.
  bool on_fork_server_ready(int fd);
  void start_waiting(worker_source& source);
  void stop_fork_server(worker_source& source, bool has_failed);
  void end_sources(endpoint job_id, const std::string& reason);

  std::shared_ptr<job_on_node> presence_of(const std::string& name);
  /// On failure, `done` gets no executable and the reason.
  void install(const code_bundle& code, endpoint source,
               std::function<void(installed_code, const std::string&)> done);
  std::string name_of(endpoint job_id) const;
  void open_job(endpoint from, job_opened message, installed_code installed);
  void adopt(const job_opened& opened, installed_code& installed);
  void start_program(const std::shared_ptr<job_on_node>& presence, const installed_code& installed,
                     bool is_fenced);
  void let_run(const std::string& name, deadline until);
  /// Throws unless the node would have enough descriptors left after starting one more process.
  void require_descriptors() const;
  std::optional<memory_use> memory_shortage();
  void end_job(endpoint job_id, const std::string& reason);
  void kill_after_grace(std::uint64_t number);
  process_map::iterator find_worker(endpoint worker);
  process_map::iterator find_program(const std::string& name);
  process_map::iterator find_owner(int fd);

  outbox& out_;
  process_host& host_;
  std::unique_ptr<job_reports> head_;
  std::unique_ptr<private_history> history_;  ///< Only without a head.
  memory_guard memory_;
  ticker<memory_tick> memory_tick_;
  ticker<fork_server_tick> fork_server_tick_;
  bundle_cache bundles_;
  job_folders folders_;
  program_fence fence_{out_, std::bind_front(&launcher::let_run, this)};
  std::map<std::string, std::weak_ptr<job_on_node>> presences_;
  std::map<endpoint, job> jobs_;
  std::deque<std::pair<endpoint, std::string>> ended_jobs_;  ///< Kept for events that arrive late.
  std::set<std::string> programs_wanted_;                    ///< Waiting for their executables.
  std::map<worker_profile, worker_source> sources_;
  worker_threads threads_;
  process_map processes_;
  std::uint64_t last_process_ = 0;
  bool stopping_ = false;
};

}  // namespace troupe::detail
