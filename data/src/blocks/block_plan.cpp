#include "blocks/block_plan.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <chrono>
#include <numeric>

#include "base/values/blobs.hpp"
#include "batches/ordering.hpp"
#include "batches/tables.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/detail/own_arguments.hpp"
#include "troupe/detail/setup_timer.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr std::size_t sampled_rows = 64;

/// Each block allocates and frees a few buffers of its own size. By default the C library would return them
/// to the kernel, and faulting them in again costs three times what a simple map does.
void keep_freed_memory() {
  [[maybe_unused]] static const bool is_set =
      mallopt(M_MMAP_THRESHOLD, 32 << 20) != 0 && mallopt(M_TRIM_THRESHOLD, 128 << 20) != 0;
}

bool finishes_stage(const row_action& action) {
  const auto* aggregation = std::get_if<aggregate_rows>(&action);
  return aggregation
             ? aggregation->is_final
             : !std::holds_alternative<tag_rows>(action) && !std::holds_alternative<sample_rows>(action);
}

template <class... Actions>
bool is_one_of(const row_action& action) {
  return (std::holds_alternative<Actions>(action) || ...);
}

/// Whether text may reach this step as a dictionary, which is faster to group and to write.
bool takes_packed(const row_action& action) {
  const auto* writing = std::get_if<write_rows>(&action);
  return writing ? writing->takes_packed()
                 : is_one_of<keep_columns, filter_rows, compute_column, keep_fraction, join_rows,
                             aggregate_rows, count_rows>(action);
}

class block_maker {
public:
  explicit block_maker(const invocation& call) : call_{call}, unread_{call.arguments.subspan(1)} {}

  void make(const block_plan& steps) {
    data::batch rows = obtain_all(steps);
    bool has_dropped_rows = false;
    for (const block_step& step : steps.steps) {
      // A dictionary would take the text of rows that have been dropped into the file.
      if (!takes_packed(step.action) || (has_dropped_rows && is_one_of<write_rows>(step.action)))
        rows = unpacked(rows);
      has_dropped_rows = has_dropped_rows || !is_one_of<keep_columns, compute_column>(step.action);
      stage_ = step.stage;
      is_output_stored_ = &step == &steps.steps.back() && !steps.routes;
      rows = std::visit([&](const auto& action) { return apply(action, rows); }, step.action);
      end_stage(step.stage, finishes_stage(step.action) ? rows : data::batch{});
    }
    rows = unpacked(rows);
    report_.rows = rows.rows();
    report_.bytes = rows.bytes();
    report_.no_rows = rows.slice(0, 0);
    hand_over(std::move(rows), steps.routes);
    call_.items->yield([&] { return encode(report_); });
  }

private:
  using clock = std::chrono::steady_clock;

  void end_stage(stage_id stage, const data::batch& made) {
    if (stage == no_stage) return;
    const clock::time_point now = clock::now() - setup_timer::spent;
    const std::chrono::nanoseconds taken = now - std::exchange(stage_start_, now);
    if (report_.timings.empty() || report_.timings.back().stage != stage) report_.timings.push_back({stage});
    stage_timing& timing = report_.timings.back();
    timing = {stage, timing.duration_ns + taken.count(), timing.rows + made.rows(),
              timing.bytes + made.bytes()};
  }

  std::span<const value> next_arguments(std::size_t count) {
    return std::exchange(unread_, unread_.subspan(count)).first(count);
  }

  data::batch obtain_all(const block_plan& steps) {
    std::array<std::vector<data::batch>, 2> sides;
    may_pack_ = steps.sources.size() == 1 && !steps.steps.empty() && takes_packed(steps.steps.front().action);
    for (std::size_t i = 0; i < steps.sources.size(); ++i) {
      const row_source& source = steps.sources[i];
      auto& side = sides[steps.first_beside && i >= *steps.first_beside ? 1 : 0];
      side.push_back(std::visit([&](const auto& origin) { return obtain(origin); }, source.origin));
      end_stage(source.stage, side.back());
    }
    data::batch first = concatenate(std::move(sides[0]));
    if (!steps.first_beside) return first;
    second_side_ = concatenate(std::move(sides[1]));
    const auto* join = steps.steps.empty() ? nullptr : std::get_if<join_rows>(&steps.steps.front().action);
    return join && !join->shared ? first : beside(first, std::exchange(second_side_, {}));
  }

  static data::batch obtain(const numbered_rows& source) {
    auto ids = tensor<std::int64_t>::uninitialized({source.ids.size()});
    const auto values = ids.mutable_values();
    std::iota(values.begin(), values.end(), source.ids.first);
    return {{"id", ids}};
  }

  data::batch obtain(const given_rows& source) {
    auto rows = decode<data::batch>(next_arguments(1).front());
    if (!source.only) return rows;
    if (source.only->last > rows.rows())
      throw input_error{"a block had fewer rows when it was computed again: its file or its map has changed"};
    return rows.slice(source.only->first, source.only->last);
  }

  data::batch obtain(const file_piece& source) const { return read_piece(source, may_pack_); }

  // Built-in steps also run on an empty block, so that an outer join learns its columns. A user's function is
  // not called, so its output columns stay unknown.

  data::batch apply(const apply_map& map, const data::batch& rows) {
    const std::span<const value> arguments = next_arguments(map.arguments);
    if (rows.rows() == 0) return map.kind == map_kind::filter ? rows : data::batch{};
    auto [made, skipped] = run_map(map, rows, arguments, call_.instance.get(), is_output_stored_);
    if (skipped.rows() == 0) return std::move(made);
    const std::string& folder = map.rules.errors_to;
    const std::string& errors = skipped.columns().back().name;
    const std::vector<std::string> given = names_in(rows);
    report_.skipped.push_back(
        {stage_, skipped.rows(),
         fmt::format("{}: {}", row_text(skipped.select(given)), skipped.column<std::string>(errors)[0]),
         folder.empty() ? data::batch{} : skipped,
         folder.empty() ? "" : formats::joined(folder, fmt::format("{:016x}.parquet", map.context.seed))});
    return std::move(made);
  }

  static bool is_unknown(const data::batch& rows) { return rows.columns().empty(); }

  static data::batch apply(const keep_columns& step, const data::batch& rows) {
    return is_unknown(rows) ? rows : rows.select(step.names);
  }

  static data::batch apply(const filter_rows& step, const data::batch& rows) {
    return rows.rows() == 0 ? rows : rows_matching(step.condition, rows);
  }

  static data::batch apply(const compute_column& step, const data::batch& rows) {
    return is_unknown(rows) ? rows : rows.with(step.name, evaluate(step.value, rows));
  }

  static data::batch apply(const keep_fraction& step, const data::batch& rows) {
    random_stream draws{*step.seed};
    std::vector<bool> is_kept(rows.rows());
    for (auto&& each : is_kept) each = draws.unit() < step.fraction;
    return rows_where(rows, is_kept);
  }

  data::batch apply(const join_rows& step, const data::batch& rows) {
    const data::batch other =
        step.shared ? decode<data::batch>(next_arguments(1).front()) : std::exchange(second_side_, {});
    if (step.shared && is_unknown(rows)) return rows;
    return step.shared && step.shared->is_left ? joined_rows(other, rows, step.join, step.shared)
                                               : joined_rows(rows, other, step.join, step.shared);
  }

  static data::batch apply(const shuffle_rows& step, const data::batch& rows) {
    return shuffled(rows, random_stream{step.seed});
  }

  static data::batch apply(const tag_rows& step, const data::batch& rows) {
    return is_unknown(rows) ? rows
                            : rows.with(tag_column, data::column_of(std::vector(rows.rows(), step.tag)));
  }

  static data::batch apply(const sample_rows& step, const data::batch& rows) {
    if (rows.rows() == 0) return {};
    // Evenly spaced samples could coincide with a period in the keys.
    random_stream draws{0, rows.rows()};
    std::vector<row_index> positions(sampled_rows);
    for (row_index& position : positions) position = draws.below(indexable(rows.rows()));
    return take(rows.select(names_of(step.keys)), positions);
  }

  static data::batch apply(const sort_rows& step, const data::batch& rows) {
    const data::batch untagged = without_tags(rows);
    return rows.rows() == 0 ? untagged : take(untagged, sort_order(untagged, step.keys));
  }

  data::batch apply(const aggregate_rows& step, const data::batch& rows) {
    std::map<std::size_t, std::span<const value>> arguments;
    for (const auto& [index, map] : step.own) arguments[index] = next_arguments(map.arguments);
    if (is_unknown(rows)) return rows;
    const auto own = [&](std::size_t index, const data::batch& group) {
      return run_map(step.own.at(index), group, arguments[index], nullptr, false).made;
    };
    return step.is_final ? final_aggregates(rows, step.groups, own)
                         : partial_aggregates(rows, step.groups, own);
  }

  static data::batch apply(count_rows, const data::batch& rows) {
    return {{"rows", tensor<std::int64_t>::from({rows.rows()})}};
  }

  static data::batch apply(const write_rows& step, const data::batch& rows) {
    if (is_unknown(rows)) return rows;
    data::value_column whole;
    whole.push_back(written(rows, step));
    return {{"value", std::move(whole)}};
  }

  void hand_over(data::batch rows, const std::optional<routing>& routes) {
    const bool is_large = std::cmp_greater(report_.bytes, inline_bytes_max);
    const store_usage before = is_large ? local_store_usage() : store_usage{};
    if (is_large && before.used_bytes + report_.bytes > before.capacity_bytes) {
      // The inputs may fill the room that the block needs, and its columns may lie in them.
      rows = decode<data::batch>(encode(rows, large_values::on_heap));
      report_.no_rows = rows.slice(0, 0);
      release_own_arguments();
    }
    if (routes) {
      // Parts that travelled in messages would all pile up in the program, which cannot spill.
      const large_values placement = is_large ? large_values::to_store_early : large_values::to_store;
      for (const data::batch& part : routed(rows, *routes))
        call_.items->yield([&] { return encode(part, placement); });
      end_stage(routes->stage, {});
    } else {
      call_.items->yield([&] { return encode(rows); });
      if (!report_.timings.empty()) end_stage(report_.timings.back().stage, {});
    }
    if (is_large) report_.spilled = {before.ever_spilled_bytes, local_store_usage().ever_spilled_bytes};
  }

  const invocation& call_;
  std::span<const value> unread_;
  bool may_pack_ = false;
  bool is_output_stored_ = false;
  data::batch second_side_;
  stage_id stage_ = no_stage;
  block_report report_{.node = this_node()};
  clock::time_point stage_start_ =
      clock::now() - setup_timer::spent;  ///< On a clock that stands still during set-up.
};

value make_block(const invocation& call) {
  keep_freed_memory();
  block_maker{call}.make(decode<block_plan>(call.arguments.front()));
  return {};
}

}  // namespace

const function_id make_block_id = register_function("troupe::data::make_block", &make_block);

value encode_block_plan(const block_plan& steps) {
  return encode(steps);
}

}  // namespace troupe::detail::datasets
