#include "blocks/mapping.hpp"

#include <fmt/format.h>

#include "base/system.hpp"
#include "base/values/blobs.hpp"
#include "batches/evaluation.hpp"
#include "batches/ordering.hpp"
#include "protocol/wire/failure.hpp"
#include "troupe/cluster.hpp"

namespace troupe::detail::datasets {
namespace {

/// A smaller block is no danger to the worker, and is not worth asking the store.
constexpr std::int64_t unchecked_bytes_max = std::int64_t{64} << 20;

/// Other failures, such as a lost node, are not the row's fault.
bool is_of_the_row(const failure& cause) {
  return cause.kind == failure_kind::task || cause.kind == failure_kind::input;
}

std::string error_text(const failure& cause) {
  return cause.kind == failure_kind::task ? fmt::format("{}: {}", cause.type, cause.message) : cause.message;
}

class map_runner {
public:
  map_runner(const apply_map& map, std::span<const value> arguments, void* actor)
      : map_{map}, arguments_{arguments} {
    *frame_ = {.actor = actor,
               .name = map.name,
               .batch_size = map.rules.batch_size,
               .skips_errors = map.rules.skips_errors};
  }

  void run(const data::batch& rows, std::int64_t first) {
    if (is_cancelled()) throw cancelled_error{"the call was cancelled"};
    frame_->rows = rows;
    frame_->context = {random_stream{map_.context.seed, first}.bits(), map_.context.epoch};
    frame_->row = -1;
    frame_->skipped.clear();
    try {
      function_to_run(map_.function).invoke({arguments_, instance_});
    } catch (...) {
      return recover(rows, first, current_failure(map_.name, this_node()));
    }
    made_bytes_ += made_.emplace_back(std::move(frame_->rows)).bytes();
    set_aside(rows, frame_->skipped);
  }

  void require_room(std::int64_t rows_done, std::int64_t rows) {
    if (made_bytes_ <= unchecked_bytes_max) return;
    if (capacity_ == 0) capacity_ = local_store_usage().capacity_bytes;
    if (made_bytes_ <= capacity_) return;
    throw input_error{fmt::format(
        "{} has made {} from {} of a block's {} rows, but a block must fit in the store of node {}, which "
        "holds {}: repartition the rows into more blocks first, or raise store_bytes",
        map_.name, format_bytes(made_bytes_), rows_done, rows, this_node(), format_bytes(capacity_))};
  }

  mapped_rows finish() && { return {concatenate(std::move(made_)), concatenate(std::move(skipped_))}; }

private:
  void recover(const data::batch& rows, std::int64_t first, failure cause) {
    if (!is_of_the_row(cause)) throw_failure(cause);
    if (!map_.rules.skips_errors) {
      const std::int64_t row = frame_->row;
      const bool is_one = (row >= 0 && map_.kind != map_kind::batches) || rows.rows() == 1;
      const std::string start = row_text(rows.slice(std::max<std::int64_t>(row, 0), rows.rows()));
      if (cause.stage.empty())
        cause.stage = fmt::format("{}, at the {} {}", map_.name, is_one ? "row" : "batch that begins", start);
      throw_failure(cause);
    }
    if (const std::int64_t half = rows.rows() / 2; half > 0 && map_.rules.group_keys.empty()) {
      run(rows.slice(0, half), first);
      return run(rows.slice(half, rows.rows()), first + half);
    }
    std::vector<bad_row> all(rows.rows(), {0, error_text(cause)});
    for (std::int64_t index = 0; bad_row & each : all) each.index = index++;
    set_aside(rows, all);
  }

  void set_aside(const data::batch& rows, const std::vector<bad_row>& bad) {
    if (bad.empty()) return;
    std::vector<row_index> positions;
    data::text_column::builder errors;
    for (const auto& [index, error] : bad) {
      positions.push_back(static_cast<row_index>(index));
      errors.push_back(error);
    }
    skipped_.push_back(beside(take(rows, positions), {{"error", std::move(errors).finish()}}));
  }

  const apply_map& map_;
  std::span<const value> arguments_;
  std::shared_ptr<map_frame> frame_ = std::make_shared<map_frame>();
  std::shared_ptr<void> instance_ = frame_;
  std::vector<data::batch> made_;
  std::vector<data::batch> skipped_;
  std::int64_t made_bytes_ = 0;
  std::int64_t capacity_ = 0;
};

std::vector<std::int64_t> batch_ends(const apply_map& map, const data::batch& rows) {
  std::vector<std::int64_t> ends;
  if (!map.rules.group_keys.empty()) {
    const formats::row_groups groups = groups_of(rows, map.rules.group_keys);
    const std::span<const row_index> ids = ids_in(groups.ids);
    for (std::int64_t row = 1; row < rows.rows(); ++row) {
      if (ids[row] != ids[row - 1]) ends.push_back(row);
    }
  } else if (const auto size = map.rules.batch_size; size && !map.is_concurrent) {
    for (std::int64_t end = *size; end < rows.rows(); end += *size) ends.push_back(end);
  }
  ends.push_back(rows.rows());
  return ends;
}

}  // namespace

void skip_or_rethrow(map_frame& frame) {
  const failure cause = current_failure({}, {});
  if (!frame.skips_errors || !is_of_the_row(cause)) throw;
  frame.skipped.push_back({frame.row, error_text(cause)});
}

std::string name_of(const mapper& function) {
  return function.label.empty() ? function_of(function.function).name : function.label;
}

apply_map step_for(const mapper& function, map_rules rules, data::map_context context) {
  return {function.kind,
          function.function,
          name_of(function),
          function.constructor ? 0 : function.arguments.size(),
          function.is_concurrent,
          std::move(rules),
          context};
}

mapped_rows run_map(const apply_map& map, const data::batch& rows, std::span<const value> arguments,
                    void* actor, bool is_stored) {
  map_runner runner{map, arguments, actor};
  for (std::int64_t first = 0; const std::int64_t last : batch_ends(map, rows)) {
    const data::batch some = last - first == rows.rows() ? rows : rows.slice(first, last);
    runner.run(map.rules.group_keys.empty() ? some : compacted(some), first);
    if (is_stored) runner.require_room(last, rows.rows());
    first = last;
  }
  return std::move(runner).finish();
}

}  // namespace troupe::detail::datasets
