#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <set>

#include "blocks/block.hpp"
#include "data/execution/pipeline_record.hpp"
#include "plans/plan.hpp"
#include "troupe/metrics.hpp"

namespace troupe::detail::datasets {

/// The statistics of one run. Thread-safe, and keeps no block or actor alive.
class run_statistics {
public:
  run_statistics(const dag::history& stages, std::int64_t budget_bytes, double cpus);

  /// The stage of a vertex's operation, or of its first step if it is a `mapping`. Its other steps follow.
  stage_id first_stage(dag::vertex_index vertex) const { return first_stages_[vertex]; }

  void set_done(dag::vertex_index vertex, bool is_done);
  /// Returns the title of the block's task, which names its stages.
  std::string on_started(const block& next);

  /// Window numbers must ascend, but may have gaps.
  void add(const block_report& report, std::int64_t window, int retries);
  void add_failure(stage_id stage, const std::string& message);
  /// Only the first end counts.
  void on_ended(call_state state, std::string error = {});
  void on_reader_waiting();
  void add_waiting(std::chrono::nanoseconds waited);

  data::run_stats stats() const;
  /// For each vertex of the optimised plan.
  std::vector<dag::run_figures> figures() const;
  dag::graph_record record() const;
  pipeline_record by_window() const;
  std::string skipped_text() const;
  std::string reader_status() const;

private:
  using clock = std::chrono::steady_clock;

  struct stage_counters {
    data::stage_stats stats{};
    double workers = 1;  ///< How many tasks can run the stage at once.
    dag::run_figures calls{};
    std::map<std::int64_t, std::pair<std::int64_t, std::int64_t>> recent_windows{};  ///< Rows and bytes.
    std::int64_t windows = 0;
    std::string first_skipped{};
    bool has_started = false;
    std::array<series*, 3> metrics{};  ///< Rows, bytes and seconds.
  };

  static void add_timing(stage_counters& stage, const stage_timing& timing, std::int64_t window);

  dag::history stages_;
  std::vector<stage_id> first_stages_;  ///< By vertex, plus a final end marker.
  std::int64_t budget_bytes_;
  clock::time_point started_ = clock::now();

  mutable std::mutex mutex_;
  std::vector<stage_counters> counters_;
  std::set<dag::vertex_index> done_;
  std::map<std::string, std::int64_t> spilled_by_node_;
  std::chrono::nanoseconds waited_{};
  bool is_reader_waiting_ = false;
  call_state state_ = call_state::running;
  std::string error_;
  clock::time_point last_change_ = started_;
};

/// Null if the plan has not run.
std::shared_ptr<const run_statistics> latest_figures(const plan& built);

}  // namespace troupe::detail::datasets
