#pragma once

// The one call that workers run for a dataset. It obtains rows, applies steps to them, and may divide them.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "batches/aggregation.hpp"
#include "batches/evaluation.hpp"
#include "batches/joining.hpp"
#include "blocks/mapping.hpp"
#include "blocks/routing.hpp"
#include "files/block_writing.hpp"
#include "files/formats.hpp"
#include "troupe/detail/function.hpp"

namespace troupe::detail::datasets {

struct numbered_rows {
  interval ids{};
};

/// The call's next argument.
struct given_rows {
  std::optional<interval> only{};
};

struct row_source {
  std::variant<numbered_rows, given_rows, file_piece> origin{};
  stage_id stage = no_stage;
};

struct keep_columns {
  std::vector<std::string> names{};
};

struct filter_rows {
  formula condition{};
};

struct compute_column {
  std::string name{};
  formula value{};
};

struct keep_fraction {
  double fraction = 1;
  std::optional<std::uint64_t> seed{};  ///< The user's seed in a plan, a derived one in a block plan.
};

/// The `shared` side is the call's next argument. Without one, the right side starts at `first_beside`.
struct join_rows {
  joining join{};
  std::optional<broadcast_side> shared{};
};

struct shuffle_rows {
  std::uint64_t seed = 0;
};

struct tag_rows {
  std::int32_t tag = 0;
};

struct sample_rows {
  std::vector<data::sort_key> keys{};
};

/// Drops any `tag_column`.
struct sort_rows {
  std::vector<data::sort_key> keys{};
};

struct aggregate_rows {
  grouping groups{};
  bool is_final = false;
  std::map<std::size_t, apply_map> own{};  ///< Custom aggregates, by result index.
};

/// Gives one row, with the count in `rows`.
struct count_rows {};

using row_action =
    std::variant<apply_map, keep_columns, filter_rows, compute_column, keep_fraction, join_rows, shuffle_rows,
                 tag_rows, sample_rows, sort_rows, aggregate_rows, count_rows, write_rows>;

struct block_step {
  row_action action{};
  stage_id stage = no_stage;
};

/// The call's first argument.
struct block_plan {
  std::vector<row_source> sources{};
  /// The sources from this index on form the second side, which is zipped unless a step joins it.
  std::optional<std::size_t> first_beside{};
  std::vector<block_step> steps{};
  std::optional<routing> routes{};
};

struct stage_timing {
  stage_id stage = no_stage;
  std::int64_t duration_ns = 0;
  std::int64_t rows = 0;  ///< 0 for a step that does not finish the stage's work.
  std::int64_t bytes = 0;
};

/// The rows of one block for which a map threw.
struct skipped_rows {
  stage_id stage = no_stage;
  std::int64_t count = 0;
  std::string first{};  ///< An example row and its error.
  /// Set with `errors_to`. The file's name is the same each time that the block is made.
  data::batch rows{};
  std::string file{};
};

/// The call's last result. It spares the program fetching a block to learn its size.
struct block_report {
  std::string node{};
  std::vector<stage_timing> timings{};
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  data::batch no_rows{};
  /// The node's `ever_spilled_bytes` before and after, if the block went to its store.
  std::optional<std::pair<std::int64_t, std::int64_t>> spilled{};
  std::vector<skipped_rows> skipped{};
};

value encode_block_plan(const block_plan& steps);

/// Yields the block or its parts, and then the report. It runs as a task, or on the actor of a pool.
extern const function_id make_block_id;

}  // namespace troupe::detail::datasets
