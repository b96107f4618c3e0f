#pragma once

#include "batches/interval.hpp"
#include "troupe/data/batch.hpp"
#include "troupe/data/options.hpp"

namespace troupe::detail::datasets {

/// Numbers the operators of a run, whose figures are kept apart even where they share a task.
using stage_id = std::int32_t;
inline constexpr stage_id no_stage = -1;

/// Divides rows among parts, each of which stands for `per_part` of `outputs` blocks.
struct routing {
  std::size_t parts() const { return divide_up(outputs, per_part); }

  std::int64_t outputs = 1;
  std::int64_t per_part = 1;
  std::uint64_t seed = 0;
  /// With keys, a row goes past each of the `boundaries` that is not after it. Without, it goes at random.
  std::vector<data::sort_key> keys{};
  data::batch boundaries{};
  stage_id stage = no_stage;
  /// With these, its hash picks one of `all_outputs`, of which the `outputs` are those from `first_output`
  /// on.
  std::vector<std::string> hashed{};
  std::int64_t all_outputs = 1;
  std::int64_t first_output = 0;
};

std::vector<data::batch> routed(const data::batch& rows, const routing& routes);

}  // namespace troupe::detail::datasets
