#pragma once

#include <vector>

#include "blocks/block_call.hpp"
#include "execution/layout.hpp"
#include "plans/plan.hpp"

namespace troupe::detail::datasets {

/// What the calls of one stage do.
struct stage_work {
  /// The operation that obtains the rows. Without one, they are the inputs end to end.
  std::variant<std::monostate, range_source, text_source, window_shuffle> origin{};
  std::vector<mapper> maps{};
  /// The steps of the plan that these calls carry out.
  std::vector<dag::vertex_index> steps{};
};

/// A plan as stages. A map joins the stage before it, unless `repeat` stands between them.
struct lowered_plan {
  run_layout layout{};
  std::vector<stage_work> work{};  ///< Of each stage.

  /// `rows` is the part of its inputs that the block takes, if not all.
  row_source source_of(std::size_t stage, std::int64_t position, std::optional<interval> rows) const;
};

/// Draws a seed for each shuffle that has none, so that a call which is run again gives the same block.
lowered_plan lower(const dag::graph& plan);

}  // namespace troupe::detail::datasets
