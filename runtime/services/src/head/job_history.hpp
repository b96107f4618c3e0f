#pragma once

#include <map>
#include <set>

#include "head/database.hpp"
#include "protocol/messages/head.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail {

/// How to start a job's program again.
struct restart_spec {
  code_bundle code{};
  std::string near{};
  int max_restarts = 0;
};

/// What the next head must know of a job that runs.
struct job_progress {
  node_id node{};
  bool has_started = false;
  bool is_cancelled = false;
  std::optional<program_ended> end{};
  std::set<node_id> present_at{};
  int restarts = 0;
  std::optional<restart_spec> restart{};

  int max_restarts() const { return restart ? restart->max_restarts : 0; }
  bool has_restarts_left() const { return restarts < max_restarts(); }
  bool awaits_restart() const { return end && end->with_node && !is_cancelled && has_restarts_left(); }
};

/// The jobs of a cluster, with their output and records, across restarts of the head.
class job_history {
public:
  struct limits {
    std::int64_t jobs = 1000;  ///< How many ended jobs are kept.
    std::int64_t bytes = std::int64_t{1} << 30;
    std::int64_t job_bytes = std::int64_t{64} << 20;      ///< Per job; the latest output is kept.
    std::int64_t record_bytes = std::int64_t{256} << 20;  ///< Per job; the first records are kept.
  };

  job_history(const std::filesystem::path& path, const limits& kept) : database_{path}, limits_{kept} {}

  /// Every change must be made inside a call of this.
  void transact(database::durability kept, function_ref<void()> change) { database_.transact(kept, change); }
  database& tables() { return database_; }
  /// Records the number of a node's report, and returns false if the report is a duplicate.
  bool take_report(node_id node, std::int64_t number);

  void add(const job_attached& job, const job_progress& progress);
  void set_progress(const std::string& name, const job_progress& progress);
  void finish(const job_info& job);
  std::map<std::string, job_progress> unfinished();

  /// Finds a job by name, unique prefix or `last`. Throws `input_error`.
  job_info find(const std::string& job);
  std::vector<job_info> all();

  void append_output(const std::string& name, int stream, const buffer& bytes);
  /// Reads up to about a megabyte, starting after `position`.
  output_page read_output(const std::string& job, std::int64_t position);
  /// The position after which about that many bytes are left.
  std::int64_t start_of_tail(const std::string& job, std::int64_t bytes);

  void set_record(const std::string& name, const record_made& record);
  std::vector<job_record> records(const std::string& job, const std::string& prefix = {});

private:
  std::int64_t drop_oldest_output(const std::string& name, std::int64_t bytes);
  void forget_oldest_jobs();

  database database_;
  limits limits_;
};

}  // namespace troupe::detail
