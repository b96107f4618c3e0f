#pragma once

// A plan is a chain of `dataset_operator` vertices, each with an `operation` as its payload.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "troupe/detail/dag/graph.hpp"
#include "troupe/detail/datasets/mapper.hpp"

namespace troupe::detail::datasets {

/// Their product fits an `int64_t`, so the blocks of all epochs can be numbered in one run.
inline constexpr std::int64_t blocks_max = 1'000'000'000;
inline constexpr std::int64_t epochs_max = 1'000'000'000;
inline constexpr std::size_t operations_max = 1000;

struct range_source {
  std::int64_t rows;
  std::int64_t blocks;
};

struct text_source {
  std::shared_ptr<const std::vector<std::filesystem::path>> files;
  bool keep_blank_lines;
};

struct repartitioning {
  std::int64_t blocks;
};

struct windowing {
  std::int64_t blocks;
};

struct repetition {
  std::optional<std::int64_t> epochs;  ///< None means for ever.
};

struct window_shuffle {
  std::optional<std::uint64_t> seed;
};

using operation =
    std::variant<range_source, text_source, repartitioning, windowing, repetition, window_shuffle, mapper>;

/// A copy of `plan` with one more step. Throws `input_error` past `operations_max`.
std::shared_ptr<const dag::graph> extended(const dag::graph& plan, operation step);

const operation& operation_of(const dag::vertex& step);

/// What is known of a plan's result without running it.
struct outline {
  std::int64_t blocks = 0;  ///< In each epoch, as are `rows` and `windows`.
  std::optional<std::int64_t> rows{};
  std::optional<std::string> schema{};
  std::int64_t windows = 1;
  bool repeats = false;
  std::optional<std::int64_t> epochs = 1;  ///< None means for ever.
  int pipeline_stages = 0;                 ///< 0 for a dataset.
};

outline outline_of(const dag::graph& plan);

/// Throws `input_error` unless `least <= given <= most`.
std::int64_t within(const char* what, std::int64_t given, std::int64_t least, std::int64_t most);

}  // namespace troupe::detail::datasets
