// Saved positions hold a plan's fingerprint, so these words and numbers can never change. Names of functions
// and files are left out: they differ between compilers and machines, and renaming one changes no row.

#include <fmt/format.h>
#include <xxhash.h>

#include "base/values/blobs.hpp"
#include "plans/plan.hpp"

namespace troupe::detail::datasets {
namespace {

std::string mark_of(const range_source& source) {
  return fmt::format("range {}", source.rows);
}
std::string mark_of(const held_source& source) {
  return fmt::format("held {}", source.rows.rows());
}
std::string mark_of(const stored_source& source) {
  return fmt::format("stored {}", source.blocks.size());
}
std::string mark_of(const file_source& source) {
  const auto* format = std::get_if<columnar_format>(&source.format);
  if (format && format->kind == formats::columnar::parquet)
    return fmt::format("held {}\nrepartition {}\nmap 0", *source.blocks,
                       std::max<std::int64_t>(*source.blocks, 1));
  return fmt::format("files {} {} {}", source.files.size(), source.bytes, source.block_bytes);
}
std::string mark_of(const window_source&) {
  return "windows";
}
std::string mark_of(const mapping& map) {
  return fmt::format("map {}", map.batch_size.value_or(0));
}
std::string mark_of(const limiting& limit) {
  return fmt::format("limit {} {}", limit.skipped, limit.rows);
}
std::string mark_of(const repartitioning& into) {
  return fmt::format("repartition {}", into.blocks);
}
std::string mark_of(const uniting&) {
  return "union";
}
std::string mark_of(const zipping&) {
  return "zip";
}
std::string mark_of(const windowing& window) {
  return fmt::format("window {} {}", window.size, window.is_in_bytes);
}
std::string mark_of(const repetition& repeat) {
  return fmt::format("repeat {}", repeat.epochs.value_or(0));
}

std::string mark_of(const shuffling& shuffle) {
  const auto& [seed, same_each_epoch] = shuffle.options;
  return fmt::format("shuffle {} {}", seed ? std::to_string(*seed) : "", same_each_epoch);
}

std::string mark_with_keys(std::string mark, const std::vector<data::sort_key>& keys) {
  for (const data::sort_key& key : keys) mark += (key.is_descending ? " -" : " +") + key.column;
  return mark;
}

std::string mark_of(const sorting& sort) {
  return mark_with_keys(sort.keeps_groups ? "groups" : "sort", sort.keys);
}
std::string mark_of(const grouping& groups) {
  return mark_with_keys("group", groups.keys);
}

std::string mark_of(const joining& join) {
  return fmt::format("join {} {} {} {}", static_cast<int>(join.options.kind), fmt::join(join.keys, ","),
                     broadcast_limit(join), join.options.partitions.value());
}

/// Filters and samples go into the fingerprint because, unlike a user's function, they can be compared.
std::string mark_of(const row_step& step) {
  if (const auto* filter = std::get_if<filter_rows>(&step.action)) return " where " + filter->condition.text;
  const auto* sample = std::get_if<keep_fraction>(&step.action);
  return sample ? fmt::format(" sample {} {}", sample->fraction,
                              sample->seed ? std::to_string(*sample->seed) : "")
                : "";
}

}  // namespace

std::int64_t broadcast_limit(const joining& join) {
  return std::min<std::int64_t>(join.options.broadcast_bytes, local_store_usage().capacity_bytes / 8);
}

std::int64_t parquet_bytes_of(const plan& built) {
  std::uint64_t bytes = 0;
  for (const dag::vertex& step : built.graph.vertices) {
    if (reads_parquet(step)) bytes += operation_in<file_source>(step)->bytes;
  }
  return static_cast<std::int64_t>(bytes);
}

std::uint64_t fingerprint_of(const plan& built) {
  std::string text;
  for (const dag::vertex& step : built.graph.vertices) {
    text += std::visit([](const auto& what) { return mark_of(what); }, stage_of(step).what);
    for (const row_step& each : stage_of(step).steps) text += mark_of(each);
    text += '\n';
  }
  return XXH3_64bits(text.data(), text.size());
}

}  // namespace troupe::detail::datasets
