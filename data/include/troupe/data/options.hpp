#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "troupe/detail/datasets/map_spec.hpp"
#include "troupe/number.hpp"
#include "troupe/placement.hpp"

namespace troupe::data {

struct run_options {
  /// Seeds the maps, and the shuffles that have no seed of their own. The default is the seed of the first
  /// shuffle that has one, or else a new one for each run.
  std::optional<number<std::uint64_t>> seed{};
  /// Limits the bytes computed ahead of the reader. 0 means a quarter of the reader's object store.
  number<std::int64_t> budget_bytes = 0;
  /// The names of passes to leave out, or `all`.
  std::vector<std::string> disable{};
  /// Shows a progress bar on a terminal once a run has taken two seconds.
  bool progress = true;
};

/// What becomes of a row for which a map throws.
enum class on_error : std::uint8_t { fail, skip };

struct map_options {
  /// The rows in each call but the last of a window. Without it, each block is one call.
  std::optional<number<std::int64_t>> batch_size{};
  /// For a class: the size of its actor pool, or the minimum size if `max_actors` is set.
  number<int> actors = 2;
  /// What each task or actor reserves. The default is 1 CPU for a task and none for an actor.
  std::optional<number<double>> cpus{};
  number<double> gpus = 0;
  number<std::int64_t> memory_bytes = 0;
  resource_amounts resources{};
  /// The pool grows to this while all its actors are busy.
  std::optional<number<int>> max_actors{};
  /// To find the rows to skip, a function of batches is called again on halves of the batch.
  data::on_error on_error = on_error::fail;
  /// A folder that gets the skipped rows as Parquet, with an `error` column. It implies skipping.
  std::string errors_to{};
};

/// A function for `map_batches` gets this if it is its second parameter.
struct map_context {
  /// Follows from the run's seed, the map, the epoch and the batch.
  std::uint64_t seed = 0;
  std::int64_t epoch = 0;
};

struct shuffle_options {
  /// With a seed, every run gives the same orders.
  std::optional<number<std::uint64_t>> seed{};
  /// Gives every epoch the order of the first.
  bool same_each_epoch = false;
};

/// Give one of the two. With neither, a window has 10 blocks.
struct window_options {
  std::optional<number<std::int64_t>> blocks{};
  /// A window takes blocks while they fit, and at least one.
  std::optional<number<std::int64_t>> bytes{};
};

struct sampling_options {
  std::optional<number<std::uint64_t>> seed{};
};

enum class join_kind : std::uint8_t {
  inner,
  left_outer,
  right_outer,
  full_outer,
  left_semi,
  right_semi,
  left_anti,
  right_anti
};

struct join_options {
  join_kind kind = join_kind::inner;
  /// If the other side's keys have other names.
  std::vector<std::string> right_keys{};
  /// Appended to the names of non-key columns that both sides have.
  std::string left_suffix{};
  std::string right_suffix{};
  /// A side of up to this size is sent to each block of the other. Otherwise both are shuffled.
  number<std::int64_t> broadcast_bytes = 64 << 20;
  /// The least number of blocks that a shuffled join makes. It makes at least as many as it reads.
  number<std::int64_t> partitions = 1;
};

struct split_options {
  /// Drops the last few rows of each epoch, fewer than there are shards, so that all get the same number.
  bool equal = false;
};

/// Nulls come last, after NaN, in either direction. Text is ordered by its bytes.
struct sort_key {
  sort_key() = default;
  sort_key(std::string name) : column{std::move(name)} {}
  sort_key(const char* name) : column{name} {}

  std::string column;
  bool is_descending = false;
};

inline sort_key descending(std::string column) {
  sort_key key{std::move(column)};
  key.is_descending = true;
  return key;
}

/// One result for each group. All but `count()` ignore nulls, and give null if every value is null.
struct aggregate {
  enum class kind : std::uint8_t { count, sum, min, max, mean, stddev, own };

  /// Names the result, instead of `count()` or `sum(price)`.
  [[nodiscard]] aggregate as(std::string result) const {
    return {what, column, std::move(result), functions};
  }

  kind what = kind::count;
  std::string column{};
  std::string name{};
  /// A custom aggregate's two functions: rows to state, and states to result.
  std::vector<detail::datasets::mapper> functions{};
};

aggregate count();
/// The rows in which the column is not null.
aggregate count(std::string column);
aggregate sum(std::string column);
aggregate min(std::string column);
aggregate max(std::string column);
aggregate mean(std::string column);
/// The sample standard deviation, which is null for a single value.
aggregate stddev(std::string column);

}  // namespace troupe::data

template <>
struct troupe::codec<troupe::data::sort_key> {
  static std::pair<std::string, bool> encode(const data::sort_key& key) {
    return {key.column, key.is_descending};
  }
  static data::sort_key decode(std::pair<std::string, bool> key) {
    return key.second ? data::descending(std::move(key.first)) : std::move(key.first);
  }
};
