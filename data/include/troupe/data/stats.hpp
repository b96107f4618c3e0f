#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::data {

/// What one operator's finished tasks did. Rows and bytes are those that it put out.
struct stage_stats {
  std::string name{};
  std::int64_t tasks = 0;
  double seconds = 0;  ///< Summed over the tasks.
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  std::int64_t window_rows = 0;  ///< In the stage's largest window.
  std::int64_t window_bytes = 0;
  /// What the stores wrote to disk while its tasks were filling them.
  std::int64_t spilled_bytes = 0;
  std::int64_t skipped_rows = 0;  ///< Rows for which the map threw.
};

struct run_stats {
  /// Throws `input_error` if there is no such stage.
  const stage_stats& operator[](std::string_view name) const;

  /// In the plan's order. Operators that need no task, such as `window`, are left out.
  std::vector<stage_stats> stages{};
  double seconds = 0;
  double waiting_seconds = 0;  ///< Time the reader spent waiting for blocks.
  std::int64_t budget_bytes = 0;
  /// The name of a stage, or `the reader`. Empty if nothing has run.
  std::string bottleneck{};
};

std::ostream& operator<<(std::ostream& out, const run_stats& stats);

}  // namespace troupe::data
