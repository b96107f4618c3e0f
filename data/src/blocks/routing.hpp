#pragma once

#include "batches/interval.hpp"
#include "troupe/data/batch.hpp"
#include "troupe/data/options.hpp"

namespace troupe::detail::datasets {

/// Identifies an operator of a run. Each has its own statistics, even if operators share a task.
using stage_id = std::int32_t;
inline constexpr stage_id no_stage = -1;

/// Divides rows among parts, each of which stands for `per_part` of `outputs` blocks.
struct routing {
  std::size_t parts() const { return divide_up(outputs, per_part); }

  std::int64_t outputs = 1;
  std::int64_t per_part = 1;
  std::uint64_t seed = 0;
  /// With keys, rows are range-partitioned by `boundaries`. Without, they are routed at random.
  std::vector<data::sort_key> keys{};
  data::batch boundaries{};
  stage_id stage = no_stage;
  /// If set, the hash of these columns picks one of `all_outputs`. `outputs` start at `first_output`.
  std::vector<std::string> hashed{};
  std::int64_t all_outputs = 1;
  std::int64_t first_output = 0;
};

std::vector<data::batch> routed(const data::batch& rows, const routing& routes);

}  // namespace troupe::detail::datasets
