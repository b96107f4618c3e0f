#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "troupe/number.hpp"
#include "troupe/placement.hpp"

namespace troupe::data {

struct run_options {
  /// Seeds the maps, and the shuffles that have no seed of their own. The default is the seed of the first
  /// shuffle that has one, or else a new one for each run.
  std::optional<number<std::uint64_t>> seed{};
  /// The most that may be made ahead of the reader. 0 means a quarter of the reader's object store.
  number<std::int64_t> budget_bytes = 0;
  /// The names of passes to leave out, or `all`.
  std::vector<std::string> disable{};
  /// Shows a progress bar on a terminal once a run has taken two seconds.
  bool progress = true;
};

struct map_options {
  /// The rows in each call but the last of a window. Without it, each block is one call.
  std::optional<number<std::int64_t>> batch_size{};
  /// For a class: the size of its pool.
  number<int> actors = 2;
  /// What each task or actor reserves. The default is 1 CPU for a task and none for an actor.
  std::optional<number<double>> cpus{};
  number<double> gpus = 0;
  number<std::int64_t> memory_bytes = 0;
  resource_amounts resources{};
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

/// One result for each group. All but `count()` leave out nulls, and are null for a group that has no other.
struct aggregate {
  enum class kind : std::uint8_t { count, sum, min, max, mean, stddev };

  /// Names the result, instead of `count()` or `sum(price)`.
  [[nodiscard]] aggregate as(std::string result) const { return {what, column, std::move(result)}; }

  kind what = kind::count;
  std::string column{};
  std::string name{};
};

/// The rows of the group.
aggregate count();
/// The rows in which the column is not null.
aggregate count(std::string column);
aggregate sum(std::string column);
aggregate min(std::string column);
aggregate max(std::string column);
aggregate mean(std::string column);
/// Of a sample, so null for one value.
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
