#pragma once

#include <memory>
#include <string>
#include <vector>

#include "troupe/detail/dag/history.hpp"

namespace troupe::detail::dag {

class dump_files;

/// Keeps a graph's stages and its latest run with the job, for `troupe dump`, and draws them into the folder
/// `TROUPE_DUMP` if that is set. Graphs that look the same count as one. Any thread may use it.
class recorder {
public:
  /// Create a recorder when the graph first runs in a session.
  explicit recorder(const history& stages);

  /// Replaces the latest run. Takes one entry for each vertex of the last stage.
  void record_figures(const std::vector<run_figures>& figures) const;

  /// Replaces the latest run with a `plan_execution::timings`, which may be pending. The execution plan has a
  /// step for each vertex of the last stage that is a call, in their order.
  void record_timings(object timings) const;

  /// Empty if nothing keeps records.
  const std::string& run_key() const { return run_key_; }

private:
  void record_run(object run) const;

  std::string run_key_;
  std::shared_ptr<dump_files> files_;  ///< Null without `TROUPE_DUMP`.
};

}  // namespace troupe::detail::dag
