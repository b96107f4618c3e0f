#include "blocks/recipe.hpp"

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <ranges>

#include "batches/ordering.hpp"
#include "batches/unify.hpp"
#include "protocol/failure.hpp"
#include "troupe/detail/datasets/mapper.hpp"
#include "values/blobs.hpp"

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

std::vector<std::string> names_of(const std::vector<data::sort_key>& keys) {
  std::vector<std::string> names(keys.size());
  std::ranges::transform(keys, names.begin(), &data::sort_key::column);
  return names;
}

std::vector<std::uint8_t> part_of_each(const data::batch& rows, const routing& routes) {
  std::vector<std::uint8_t> parts(indexable(rows.rows()));
  if (parts.empty()) return parts;
  if (routes.keys.empty()) {
    random_stream draws{routes.seed};
    const auto outputs = static_cast<std::uint64_t>(routes.outputs);
    const auto per_part = static_cast<std::uint64_t>(routes.per_part);
    if (per_part == 1) {
      for (std::uint8_t& part : parts) part = draws.below(outputs);
    } else {
      for (std::uint8_t& part : parts) part = draws.below(outputs) / per_part;
    }
    return parts;
  }
  if (routes.boundaries.rows() == 0) return parts;
  std::array both{rows.select(names_of(routes.keys)), routes.boundaries};
  unify(both);
  const row_keys keys{both[0], routes.keys};
  const row_keys boundaries{both[1], routes.keys};
  const std::ranges::iota_view<row_index, row_index> all{0, indexable(routes.boundaries.rows())};
  for (row_index row = 0; row < parts.size(); ++row) {
    const auto is_passed = [&](row_index each) { return std::is_lteq(boundaries.compare(each, keys, row)); };
    parts[row] = std::ranges::partition_point(all, is_passed) - all.begin();
  }
  return parts;
}

class block_maker {
public:
  explicit block_maker(const invocation& call) : call_{call}, unread_{call.arguments.subspan(1)} {}

  void make(const recipe& steps) {
    data::batch rows = obtain_all(steps);
    for (const block_step& step : steps.steps) {
      if (rows.rows() == 0) break;
      rows = std::visit([&](const auto& action) { return apply(action, std::move(rows)); }, step.action);
      end_lap(step.stage, finishes_stage(step.action) ? rows : data::batch{});
    }
    report_.rows = rows.rows();
    report_.bytes = rows.bytes();
    report_.no_rows = rows.slice(0, 0);
    hand_over(rows, steps.routes);
    call_.items->yield([&] { return encode(report_); });
  }

private:
  using clock = std::chrono::steady_clock;

  void end_lap(stage_id stage, const data::batch& made) {
    if (stage == no_stage) return;
    const clock::time_point now = clock::now();
    const std::chrono::nanoseconds taken = now - std::exchange(lap_start_, now);
    if (report_.laps.empty() || report_.laps.back().stage != stage) report_.laps.push_back({stage});
    stage_lap& lap = report_.laps.back();
    lap = {stage, lap.duration_ns + taken.count(), lap.rows + made.rows(), lap.bytes + made.bytes()};
  }

  std::span<const value> next_arguments(std::size_t count) {
    return std::exchange(unread_, unread_.subspan(count)).first(count);
  }

  data::batch obtain_all(const recipe& steps) {
    std::array<std::vector<data::batch>, 2> sides;
    for (std::size_t i = 0; i < steps.sources.size(); ++i) {
      const row_source& source = steps.sources[i];
      auto& side = sides[steps.first_beside && i >= *steps.first_beside ? 1 : 0];
      side.push_back(std::visit([&](const auto& origin) { return obtain(origin); }, source.origin));
      end_lap(source.stage, side.back());
    }
    return beside(concatenate(std::move(sides[0])), concatenate(std::move(sides[1])));
  }

  static data::batch obtain(const numbered_rows& source) {
    auto ids = tensor<std::int64_t>::uninitialized({source.ids.size()});
    const auto values = ids.mutable_values();
    std::iota(values.begin(), values.end(), source.ids.first);
    return {{"id", std::move(ids)}};
  }

  data::batch obtain(const given_rows& source) {
    auto rows = decode<data::batch>(next_arguments(1).front());
    if (!source.only) return rows;
    if (source.only->last > rows.rows())
      throw input_error{"a block had fewer rows when it was computed again: its file or its map has changed"};
    return rows.slice(source.only->first, source.only->last);
  }

  static data::batch obtain(const file_piece& source) { return read_piece(source); }

  data::batch apply(const apply_map& map, data::batch rows) {
    const function_info& function = function_of(map.function);
    const std::span<const value> arguments = next_arguments(map.arguments);
    const std::int64_t total = rows.rows();
    const std::int64_t size = std::min(total, map.batch_size.value_or(total));
    const auto frame = std::make_shared<map_frame>(map_frame{.actor = call_.instance.get()});
    std::shared_ptr<void> instance = frame;
    std::vector<data::batch> made;
    for (std::int64_t first = 0; first < total && !is_cancelled(); first += size) {
      frame->rows =
          size == total ? std::exchange(rows, {}) : rows.slice(first, std::min(total, first + size));
      frame->context = {random_stream{map.context.seed, first}.bits(), map.context.epoch};
      try {
        function.invoke({arguments, instance});
      } catch (...) {
        // So that the failure names the map, rather than the call that it is a part of.
        throw_failure(current_failure(function.name, this_node()));
      }
      made.push_back(std::move(frame->rows));
    }
    if (is_cancelled()) throw cancelled_error{"the call was cancelled"};
    return concatenate(std::move(made));
  }

  static data::batch apply(const keep_columns& step, const data::batch& rows) {
    return rows.select(step.names);
  }

  static data::batch apply(const shuffle_rows& step, const data::batch& rows) {
    return shuffled(rows, random_stream{step.seed});
  }

  static data::batch apply(const tag_rows& step, const data::batch& rows) {
    return rows.with(tag_column, data::column_of(std::vector(rows.rows(), step.tag)));
  }

  static data::batch apply(const sample_rows& step, const data::batch& rows) {
    // Even steps could fall in with a period of the keys.
    random_stream draws{0, rows.rows()};
    std::vector<row_index> positions(sampled_rows);
    for (row_index& position : positions) position = draws.below(indexable(rows.rows()));
    return take(rows.select(names_of(step.keys)), positions);
  }

  static data::batch apply(const sort_rows& step, const data::batch& rows) {
    const data::batch untagged = without_tags(rows);
    return take(untagged, row_keys{untagged, step.keys}.order());
  }

  static data::batch apply(const aggregate_rows& step, const data::batch& rows) {
    return step.is_final ? final_aggregates(rows, step.groups) : partial_aggregates(rows, step.groups);
  }

  static data::batch apply(count_rows, const data::batch& rows) {
    return {{"rows", tensor<std::int64_t>::from({rows.rows()})}};
  }

  static data::batch apply(const write_rows& step, const data::batch& rows) {
    data::value_column whole;
    whole.push_back(written(rows, step.format));
    return {{"value", std::move(whole)}};
  }

  void hand_over(const data::batch& rows, const std::optional<routing>& routes) {
    const bool is_large = std::cmp_greater(report_.bytes, inline_bytes_max);
    const std::int64_t spilled = is_large ? local_store_usage().ever_spilled_bytes : 0;
    if (routes) {
      // Parts that travelled in messages would all pile up in the program, which cannot spill.
      const large_values placement = is_large ? large_values::to_store_early : large_values::to_store;
      for (const data::batch& part : partitioned(rows, part_of_each(rows, *routes), routes->parts()))
        call_.items->yield([&] { return encode(part, placement); });
      end_lap(routes->stage, {});
    } else {
      call_.items->yield([&] { return encode(rows); });
      if (!report_.laps.empty()) end_lap(report_.laps.back().stage, {});
    }
    if (is_large) report_.spilled = {spilled, local_store_usage().ever_spilled_bytes};
  }

  const invocation& call_;
  std::span<const value> unread_;
  block_report report_{.node = this_node()};
  clock::time_point lap_start_ = clock::now();
};

value make_block(const invocation& call) {
  keep_freed_memory();
  block_maker{call}.make(decode<recipe>(call.arguments.front()));
  return {};
}

}  // namespace

const function_id make_block_id = register_function("troupe::data::make_block", &make_block);

value encode_recipe(const recipe& steps) {
  return encode(steps);
}

}  // namespace troupe::detail::datasets
