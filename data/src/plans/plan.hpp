#pragma once

// A plan is a tree of `dataset_operator` vertices, each with a `stage` as its payload.

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/entropy.hpp"
#include "base/ranges.hpp"
#include "blocks/block.hpp"
#include "troupe/data/sources.hpp"
#include "troupe/detail/dag/history.hpp"

namespace troupe::detail::datasets {

/// The product of these two limits fits an `int64_t`.
inline constexpr std::int64_t blocks_max = 1'000'000'000;
inline constexpr std::int64_t epochs_max = 1'000'000'000;
inline constexpr std::size_t operations_max = 1000;

struct range_source {
  std::int64_t rows = 0;
  std::int64_t blocks = 1;
};

struct held_source {
  data::batch rows{};
  std::int64_t blocks = 1;
};

struct stored_source {
  std::vector<stored_block> blocks{};
  std::optional<data::batch> no_rows{};
};

struct window_source {
  window_sequence begin{};
  bool can_begin_again = false;
};

/// Has tasks or actors run the stage's steps.
struct mapping {
  demand needs{};
  std::optional<std::int64_t> batch_size{};  ///< Of the first step.
  int actors = 0;
  int max_actors = 0;
};

struct limiting {
  std::int64_t rows = 0;
  std::int64_t skipped = 0;  ///< Rows dropped before the first that is kept.
};

// The next three, and `grouping`, work on each window by itself. A dataset is one window.

struct repartitioning {
  std::int64_t blocks = 1;
};

struct shuffling {
  data::shuffle_options options{};
  std::uint64_t salt = 0;  ///< Keeps two operators with one seed from making the same draws.
};

struct sorting {
  std::vector<data::sort_key> keys{};
  bool keeps_groups = false;  ///< Rows with equal keys go to one block.
};

struct uniting {};
struct zipping {};

struct windowing {
  std::int64_t size = 1;
  bool is_in_bytes = false;
};

struct repetition {
  std::optional<std::int64_t> epochs{};  ///< None means for ever.
};

using operation = std::variant<range_source, held_source, stored_source, file_source, window_source, mapping,
                               limiting, repartitioning, shuffling, sorting, grouping, joining, uniting,
                               zipping, windowing, repetition>;

/// What is done to each block by itself.
struct row_step {
  std::variant<mapper, keep_columns, filter_rows, compute_column, keep_fraction, count_rows, write_rows>
      action{};
  std::uint64_t salt = 0;
  map_rules rules{};
};

/// As built, a `mapping` has one step and no other operation has any.
struct stage {
  operation what{};
  std::vector<row_step> steps{};
};

class run_statistics;

/// The statistics of a handle's latest run.
struct latest_run {
  std::mutex mutex;
  std::shared_ptr<const run_statistics> figures;
  std::optional<std::int64_t> counted_rows;
};

struct plan {
  dag::graph graph{};
  data::run_options options{};
  std::shared_ptr<latest_run> latest = std::make_shared<latest_run>();
  /// The rows that `count` has found at some vertices. Files may change, so these are only printed.
  std::map<dag::vertex_index, std::int64_t> counted_rows{};
};

const stage& stage_of(const dag::vertex& step);
void set_stage(dag::vertex& step, stage work);

template <class Operation>
const Operation* operation_in(const dag::vertex& step) {
  return std::get_if<Operation>(&stage_of(step).what);
}

struct label {
  std::string name{};
  std::string detail{};
};

/// Copies `before`, which may be empty, and appends an operator. Throws `input_error` past `operations_max`.
std::shared_ptr<plan> extended(const plan& before, label named, stage work, const plan* second = nullptr);

std::map<dag::vertex_index, std::int64_t> counted_rows_of(const plan& built);
/// Appends an internal step. Runs of the result are recorded as runs of `before`.
plan_ptr finished_with(const plan& before, std::string name, decltype(row_step::action) action);

/// Runs the passes, as the plan's options, this thread's scopes and the environment set them.
dag::history optimized(const plan& built);

bool reads_parquet(const dag::vertex& step);

/// Equal for plans that were built alike, in any process and any release.
std::uint64_t fingerprint_of(const plan& built);

/// The size of its Parquet files, which the fingerprint leaves out.
std::int64_t parquet_bytes_of(const plan& built);

/// The largest side that may be broadcast. Each node must hold it beside the blocks being joined.
std::int64_t broadcast_limit(const joining& join);

std::optional<std::uint64_t> seed_of(const plan& built);

std::string counted(std::int64_t count, std::string_view noun);

}  // namespace troupe::detail::datasets
