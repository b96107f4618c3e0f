#include <fmt/format.h>

#include <ostream>
#include <set>

#include "base/system.hpp"
#include "plans/outline.hpp"
#include "troupe/detail/formats/locations.hpp"
#include "troupe/task.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr int pool_size_max = 1000;

/// Refuses at once a column that is known to be missing.
plan_ptr checked(plan_ptr built) {
  outline_of(*built);
  return built;
}

std::string listed(const char* what, const std::vector<std::string>& names) {
  if (names.empty()) throw input_error{fmt::format("{} needs at least one column", what)};
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) throw input_error{fmt::format("{} has the column '{}' twice", what, name)};
  }
  return fmt::to_string(fmt::join(names, ", "));
}

plan_ptr with_blocks(const plan& before, std::string name, std::int64_t blocks) {
  within("repartition's blocks", blocks, 1, blocks_max);
  return extended(before, {std::move(name), counted(blocks, "block")}, {repartitioning{blocks}});
}

plan_ptr with_shuffle(const plan& before, std::string name, const data::shuffle_options& options) {
  std::string detail = options.seed ? fmt::format("seed {}", options.seed->value()) : "";
  if (options.same_each_epoch) detail += detail.empty() ? "the same each epoch" : ", the same each epoch";
  return extended(before, {std::move(name), std::move(detail)}, {shuffling{options}});
}

plan_ptr with_sort(const plan& before, std::string name, std::vector<data::sort_key> keys,
                   bool keeps_groups = false) {
  std::vector<std::string> names;
  std::vector<std::string> shown;
  for (const data::sort_key& key : keys) {
    names.push_back(key.column);
    shown.push_back(key.column + (key.is_descending ? " descending" : ""));
  }
  listed("sort", names);
  return checked(
      extended(before, {std::move(name), listed("sort", shown)}, {sorting{std::move(keys), keeps_groups}}));
}

plan_ptr with_groups(const plan& before, const std::vector<std::string>& keys,
                     std::vector<data::aggregate> results) {
  std::vector<std::string> names = keys;
  for (const data::aggregate& result : results) {
    if (result.column.empty() && result.what != data::aggregate::kind::count &&
        result.what != data::aggregate::kind::own)
      throw input_error{fmt::format("the aggregate {} needs a column", result.name)};
    names.push_back(result.name);
  }
  return checked(extended(before, {keys.empty() ? "aggregate" : "group_by", listed("aggregate", names)},
                          {grouping{{keys.begin(), keys.end()}, std::move(results)}}));
}

std::string known(std::optional<std::int64_t> count) {
  return count ? std::to_string(*count) : "?";
}

plan_ptr mapped_by(const plan& before, mapper function, const data::map_options& options,
                   std::vector<std::string> group_keys) {
  constexpr std::array kinds{"map_batches", "map", "filter", "flat_map"};
  label named{function.label.empty() ? function_of(function.function).short_name : function.label,
              group_keys.empty() ? kinds[static_cast<std::size_t>(function.kind)] : "map_groups"};
  const task_options reserved{.cpus = options.cpus.value_or(function.constructor ? 0 : 1),
                              .gpus = options.gpus,
                              .memory_bytes = options.memory_bytes,
                              .resources = options.resources};
  mapping work{make_task_call(function.function, reserved, {}).needs};
  if (options.batch_size) {
    if (function.kind != map_kind::batches || !group_keys.empty())
      throw input_error{"batch_size is only for map_batches"};
    work.batch_size = within("batch_size", *options.batch_size, 1);
    named.detail += fmt::format(" of {}", counted(*work.batch_size, "row"));
  }
  if (function.constructor) {
    work.actors = static_cast<int>(within("a pool's actors", options.actors, 1, pool_size_max));
    work.max_actors = static_cast<int>(
        within("a pool's max_actors", options.max_actors.value_or(work.actors), work.actors, pool_size_max));
    work.needs.is_pooled = true;
    named.detail += " on a pool";
  }
  map_rules rules{work.batch_size, std::move(group_keys),
                  options.on_error == data::on_error::skip || !options.errors_to.empty()};
  if (!options.errors_to.empty()) rules.errors_to = formats::located(options.errors_to);
  if (rules.skips_errors) named.detail += "\nskips bad rows";
  return extended(before, std::move(named),
                  {std::move(work), {{.action = std::move(function), .rules = std::move(rules)}}});
}

}  // namespace

plan_ptr with_map(const plan& before, mapper function, const data::map_options& options) {
  return mapped_by(before, std::move(function), options, {});
}

plan_ptr with_group_map(const plan& before, const std::vector<std::string>& keys, mapper function,
                        const data::map_options& options) {
  return mapped_by(*with_sort(before, "group_by", {keys.begin(), keys.end()}, true), std::move(function),
                   options, keys);
}

plan_ptr with_filter(const plan& before, const data::expression& condition) {
  return checked(
      extended(before, {"filter", condition.text()}, {mapping{}, {{filter_rows{formula_of(condition)}}}}));
}

plan_ptr with_column(const plan& before, std::string name, const data::expression& value) {
  label named{"with_column", fmt::format("{} = {}", name, value.text())};
  return checked(extended(before, std::move(named),
                          {mapping{}, {{compute_column{std::move(name), formula_of(value)}}}}));
}

plan_ptr with_sample(const plan& before, double fraction, const data::sampling_options& options) {
  const keep_fraction sample{real_within("a sample's fraction", fraction, 0, 1), options.seed};
  return extended(before, {"random_sample", fmt::format("{:g} of the rows", fraction)},
                  {mapping{}, {{sample}}});
}

plan_ptr with_columns(const plan& before, std::vector<std::string> names) {
  label named{"select", listed("select", names)};
  return checked(extended(before, std::move(named), {mapping{}, {{keep_columns{std::move(names)}}}}));
}

plan_ptr with_limit(const plan& before, std::int64_t rows) {
  return extended(before, {"limit", counted(rows, "row")}, {limiting{within("a limit", rows, 0)}});
}

plan_ptr with_options(const plan& before, data::run_options options) {
  within("budget_bytes", options.budget_bytes, 0);
  auto changed = std::make_shared<plan>(plan{before.graph, std::move(options)});
  optimized(*changed);  // Refuses a pass that does not exist.
  return changed;
}

}  // namespace troupe::detail::datasets

namespace troupe::data {

using namespace detail::datasets;
using detail::within;

dataset dataset::repartition(std::int64_t blocks) const {
  return dataset{with_blocks(plan(), "repartition", blocks)};
}

dataset dataset::random_shuffle(const shuffle_options& options) const {
  return dataset{with_shuffle(plan(), "random_shuffle", options)};
}

dataset dataset::sort(one_or_more<sort_key> keys) const {
  return dataset{with_sort(plan(), "sort", std::move(keys.all))};
}

groups dataset::group_by(one_or_more<std::string> keys) const {
  listed("group_by", keys.all);
  return {*this, std::move(keys.all)};
}

dataset groups::aggregate(one_or_more<data::aggregate> results) const {
  return dataset{with_groups(detail::inside_of(rows_), keys_, std::move(results.all))};
}

dataset dataset::aggregate(one_or_more<data::aggregate> results) const {
  return dataset{with_groups(plan(), {}, std::move(results.all))};
}

dataset dataset::join(const dataset& other, one_or_more<std::string> keys, join_options options) const {
  constexpr std::array kinds{"inner",     "left outer", "right outer", "full outer",
                             "left semi", "right semi", "left anti",   "right anti"};
  if (options.right_keys.empty()) options.right_keys = keys.all;
  std::string detail =
      fmt::format("{} on {}", kinds.at(static_cast<std::size_t>(options.kind)), listed("join", keys.all));
  if (options.right_keys != keys.all) detail += " = " + listed("join", options.right_keys);
  if (options.right_keys.size() != keys.all.size())
    throw input_error{fmt::format("the join has {} keys on the left and {} on the right", keys.all.size(),
                                  options.right_keys.size())};
  within("a join's partitions", options.partitions, 1, 1'000'000);
  within("broadcast_bytes", options.broadcast_bytes, 0);
  joining step{std::move(keys.all),
               std::move(options),
               {outline_of(plan()).no_rows.has_value(), outline_of(other.plan()).no_rows.has_value()}};
  return dataset{checked(extended(plan(), {"join", std::move(detail)}, {std::move(step)}, &other.plan()))};
}

dataset dataset::union_with(const dataset& other) const {
  return dataset{checked(extended(plan(), {"union"}, {uniting{}}, &other.plan()))};
}

dataset dataset::zip(const dataset& other) const {
  return dataset{extended(plan(), {"zip"}, {zipping{}}, &other.plan())};
}

pipeline dataset::window(const window_options& options) const {
  if (options.blocks && options.bytes) throw input_error{"a window is given in blocks or in bytes, not both"};
  if (options.bytes) {
    const windowing size{within("a window's bytes", *options.bytes, 1), true};
    return pipeline{extended(plan(), {"window", detail::format_bytes(size.size)}, {size})};
  }
  const windowing size{within("a window's blocks", options.blocks.value_or(10), 1, blocks_max)};
  return pipeline{extended(
      plan(), {"window", size.size == blocks_max ? "all blocks" : counted(size.size, "block")}, {size})};
}

pipeline dataset::repeat(std::optional<std::int64_t> epochs) const {
  return window({.blocks = blocks_max}).repeat(epochs);
}

pipeline pipeline::repeat(std::optional<std::int64_t> epochs) const {
  if (outline_of(plan()).repeats) throw input_error{"this pipeline repeats already: call repeat only once"};
  if (epochs) within("repeat's epochs", *epochs, 1, epochs_max);
  return pipeline{
      extended(plan(), {"repeat", epochs ? counted(*epochs, "epoch") : "for ever"}, {repetition{epochs}})};
}

pipeline pipeline::random_shuffle_each_window(const shuffle_options& options) const {
  return pipeline{with_shuffle(plan(), "random_shuffle_each_window", options)};
}

pipeline pipeline::repartition_each_window(std::int64_t blocks) const {
  return pipeline{with_blocks(plan(), "repartition_each_window", blocks)};
}

pipeline pipeline::sort_each_window(one_or_more<sort_key> keys) const {
  return pipeline{with_sort(plan(), "sort_each_window", std::move(keys.all))};
}

std::ostream& operator<<(std::ostream& out, const dataset& rows) {
  const outline whole = outline_of(detail::inside_of(rows), true);
  return out << fmt::format("Dataset(num_blocks={}, num_rows={}, schema={})", known(whole.blocks),
                            known(whole.rows), whole.no_rows ? whole.no_rows->schema() : "?");
}

std::ostream& operator<<(std::ostream& out, const pipeline& pipe) {
  const outline whole = outline_of(detail::inside_of(pipe));
  std::string windows = whole.sequence ? "None" : "?";
  if (whole.windows && whole.epochs) windows = std::to_string(*whole.windows * *whole.epochs);
  if (!whole.epochs) windows = "inf";
  return out << fmt::format("DatasetPipeline(num_windows={}, num_stages={})", windows, whole.pipeline_stages);
}

}  // namespace troupe::data
