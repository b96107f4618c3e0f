#include "execution/lowering.hpp"

#include <algorithm>
#include <random>

#include "troupe/detail/random.hpp"

namespace troupe::detail::datasets {
namespace {

/// Each block of a shuffled window reads all the window's blocks. Joining them into this many first keeps
/// that from costing the square of their number.
constexpr std::int64_t shuffle_inputs_max = 32;

std::uint64_t fresh_seed() {
  std::random_device entropy;
  return std::uint64_t{entropy()} << 32 | entropy();
}

class lowerer {
public:
  lowered_plan lower(const dag::graph& plan) && {
    for (; step_ < plan.vertices.size(); ++step_) {
      std::visit([this](const auto& each) { add(each); }, operation_of(plan.vertices[step_]));
    }
    return std::move(lowered_);
  }

private:
  stage_layout& last() { return lowered_.layout.stages.back(); }

  void add_stage(stage_layout layout, stage_work work = {}) {
    work.steps = {step_};
    lowered_.layout.stages.push_back(layout);
    lowered_.work.push_back(std::move(work));
  }

  void add(const range_source& step) { add_stage({intake::none, step.blocks, step.blocks}, {step}); }

  void add(const text_source& step) {
    add_stage({intake::none, std::ssize(*step.files), std::ssize(*step.files)}, {step});
  }

  void add(const repartitioning& step) {
    stage_work& work = lowered_.work.back();
    const bool divides_evenly =
        std::holds_alternative<range_source>(work.origin) || last().takes == intake::even_shares;
    if (!divides_evenly || !work.maps.empty())
      return add_stage({intake::even_shares, step.blocks, step.blocks});
    last().blocks = last().window_blocks = step.blocks;
    work.steps.push_back(step_);
  }

  void add(const windowing& step) { last().window_blocks = std::min(step.blocks, last().blocks); }

  void add(const repetition& step) {
    lowered_.layout.epochs = step.epochs;
    if (step.epochs != 1) lowered_.layout.cached = lowered_.work.size() - 1;
  }

  void add(const window_shuffle& step) {
    const std::int64_t blocks = last().blocks;
    const std::int64_t window = last().window_blocks;
    if (const std::int64_t group = divide_up(window, shuffle_inputs_max); group > 1) {
      const std::int64_t groups = divide_up(window, group);
      add_stage({intake::group, blocks / window * groups + divide_up(blocks % window, group), groups, group});
    }
    // Two shuffles with one seed must not apply the same order.
    const std::uint64_t seed = random_stream{step.seed ? *step.seed : fresh_seed(), shuffles_++}.bits();
    add_stage({intake::window, blocks, window}, {window_shuffle{seed}});
  }

  void add(const mapper& step) {
    if (lowered_.layout.cached == lowered_.work.size() - 1) {
      return add_stage({intake::group, last().blocks, last().window_blocks}, {.maps = {step}});
    }
    lowered_.work.back().maps.push_back(step);
    lowered_.work.back().steps.push_back(step_);
  }

  lowered_plan lowered_;
  dag::vertex_index step_ = 0;
  int shuffles_ = 0;
};

}  // namespace

lowered_plan lower(const dag::graph& plan) {
  return lowerer{}.lower(plan);
}

row_source lowered_plan::source_of(std::size_t stage, std::int64_t position,
                                   std::optional<interval> rows) const {
  const stage_layout& shape = layout.stages[stage];
  const auto& origin = work[stage].origin;
  const std::int64_t index = position % shape.blocks;
  if (const auto* range = std::get_if<range_source>(&origin)) {
    return numbered_rows{even_share(range->rows, shape.blocks, index)};
  }
  if (const auto* text = std::get_if<text_source>(&origin)) {
    return file_lines{(*text->files)[index], text->keep_blank_lines};
  }
  if (const auto* shuffle = std::get_if<window_shuffle>(&origin)) {
    const std::int64_t epoch = position / shape.blocks;
    const std::int64_t window = index / shape.window_blocks;
    return shuffled_rows{.seed = random_stream{shuffle->seed.value(), epoch, window}.bits(),
                         .parts = std::min(shape.window_blocks, shape.blocks - window * shape.window_blocks),
                         .part = index % shape.window_blocks};
  }
  return joined_rows{rows};
}

}  // namespace troupe::detail::datasets
