#include "plans/outline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "batches/ordering.hpp"
#include "data/batches/unify.hpp"

namespace troupe::detail::datasets {
namespace {

using count = std::optional<std::int64_t>;

count sum(count a, count b) {
  return a && b ? count{*a + *b} : std::nullopt;
}

/// Changes the outline of an operator's first input into that of its result.
struct outliner {
  void operator()(const range_source& step) {
    known = {step.blocks, step.rows, data::batch{{"id", tensor<std::int64_t>{}}}};
  }
  void operator()(const held_source& step) { known = {step.blocks, step.rows.rows(), step.rows.slice(0, 0)}; }
  void operator()(const stored_source& step) {
    known = {std::ssize(step.blocks), 0, step.no_rows};
    for (const stored_block& each : step.blocks) *known.rows += each.rows;
  }
  void operator()(const file_source& step) { known = {step.blocks, step.rows, step.wanted.no_rows}; }
  void operator()(const window_source& step) {
    known = {.windows = {}, .sequence = &step, .pipeline_stages = 1};
  }

  void operator()(const mapping& step) {
    if (step.batch_size) known.blocks.reset();
  }
  void operator()(const limiting& step) {
    if (known.rows && *known.rows < step.rows && step.skipped == 0) return;
    if (known.rows) known.rows = std::clamp<std::int64_t>(*known.rows - step.skipped, 0, step.rows);
    known.blocks.reset();
    if (known.pipeline_stages > 0) known.windows.reset();
  }
  void operator()(const repartitioning& step) {
    known.blocks = known.windows && *known.windows <= blocks_max / step.blocks
                       ? count{step.blocks * *known.windows}
                       : std::nullopt;
  }
  void operator()(const shuffling&) {}
  void operator()(const sorting& step) {
    if (has_columns()) sort_order(*known.no_rows, step.keys);
  }
  void operator()(const grouping& step) {
    known.rows.reset();
    if (step.keys.empty()) known.blocks = 1;
    const auto never = [](std::size_t, const data::batch& rows) { return rows; };
    if (has_columns())
      known.no_rows = final_aggregates(partial_aggregates(*known.no_rows, step, never), step, never);
    if (std::ranges::count(step.results, data::aggregate::kind::own, &data::aggregate::what) > 0)
      known.no_rows.reset();
  }
  void operator()(const joining& step) {
    const bool has_both = has_columns() && second->no_rows && !second->no_rows->columns().empty();
    if (has_columns()) std::ignore = known.no_rows->select(step.keys);
    known = {.no_rows = has_both ? std::optional{joined_rows(*known.no_rows, *second->no_rows, step)}
                                 : std::nullopt};
  }
  void operator()(uniting) {
    if (known.no_rows && second->no_rows && known.rows != 0 && second->rows != 0)
      common_columns(*known.no_rows, *second->no_rows);
    known = {sum(known.blocks, second->blocks), sum(known.rows, second->rows),
             known.no_rows == second->no_rows ? known.no_rows : std::nullopt};
  }
  void operator()(zipping) {
    // The lengths are compared only by running.
    if (known.rows != second->rows) known.rows.reset();
    if (!second->no_rows) known.no_rows.reset();
    if (known.no_rows) known.no_rows = beside(*known.no_rows, *second->no_rows);
  }
  void operator()(const windowing& step) {
    known.windows =
        known.blocks && !step.is_in_bytes ? count{divide_up(*known.blocks, step.size)} : std::nullopt;
    if (step.size == blocks_max && !step.is_in_bytes) known.windows = 1;
    known.pipeline_stages = 1;
  }
  void operator()(const repetition& step) {
    known.repeats = true;
    known.epochs = step.epochs;
  }

  void add(const row_step& step) {
    const auto* map = std::get_if<mapper>(&step.action);
    if (const auto* kept = std::get_if<keep_columns>(&step.action)) {
      if (has_columns()) known.no_rows = known.no_rows->select(kept->names);
      return;
    }
    if (const auto* computed = std::get_if<compute_column>(&step.action)) {
      if (has_columns())
        known.no_rows = known.no_rows->with(computed->name, evaluate(computed->value, *known.no_rows));
      return;
    }
    const auto* filter = std::get_if<filter_rows>(&step.action);
    if (filter && has_columns()) rows_matching(filter->condition, *known.no_rows);
    if (!map || map->kind != map_kind::rows || step.rules.skips_errors) known.rows.reset();
    if (map ? map->kind != map_kind::filter : !filter && !std::holds_alternative<keep_fraction>(step.action))
      known.no_rows.reset();
  }

  /// An empty file has no columns, and must not be reported as missing one.
  bool has_columns() const { return known.no_rows && !known.no_rows->columns().empty(); }

  outline known;
  const outline* second;
};

}  // namespace

outline finite_outline(const plan& built, std::string_view verb) {
  outline known = outline_of(built);
  if (!known.epochs) throw input_error{fmt::format("a pipeline that repeats for ever cannot be {}", verb)};
  return known;
}

outline outline_of(const plan& built, bool to_print) {
  const auto counted_rows = to_print ? counted_rows_of(built) : decltype(built.counted_rows){};
  std::vector<outline> outlines;
  for (const dag::vertex& step : built.graph.vertices) {
    outliner walk{step.inputs.empty() ? outline{} : outlines[step.inputs[0].from],
                  step.inputs.size() > 1 ? &outlines[step.inputs[1].from] : nullptr};
    if (walk.known.pipeline_stages > 0 && !operation_in<repetition>(step)) ++walk.known.pipeline_stages;
    std::visit(walk, stage_of(step).what);
    for (const row_step& each : stage_of(step).steps) walk.add(each);
    const auto found = counted_rows.find(static_cast<dag::vertex_index>(outlines.size()));
    if (found != counted_rows.end() && !walk.known.rows) walk.known.rows = found->second;
    outlines.push_back(std::move(walk.known));
  }
  return outlines.back();
}

}  // namespace troupe::detail::datasets
