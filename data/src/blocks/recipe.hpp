#pragma once

// The one call that workers run for a dataset. It obtains rows, applies steps to them, and may divide them.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "batches/aggregation.hpp"
#include "blocks/interval.hpp"
#include "files/formats.hpp"
#include "files/writing.hpp"
#include "troupe/detail/function.hpp"

namespace troupe::detail::datasets {

/// Numbers the operators of a run, whose figures are kept apart even where they share a task.
using stage_id = std::int32_t;
inline constexpr stage_id no_stage = -1;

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

struct apply_map {
  function_id function{};
  std::size_t arguments = 0;  ///< It takes the call's next ones.
  std::optional<std::int64_t> batch_size{};
  data::map_context context{};
};

struct keep_columns {
  std::vector<std::string> names{};
};

struct shuffle_rows {
  std::uint64_t seed = 0;
};

/// Adds `tag_column`.
struct tag_rows {
  std::int32_t tag = 0;
};

/// A few rows of the keys.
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
};

/// Gives one row, with the count in `rows`.
struct count_rows {};

/// Gives one whole value, a `written_rows`.
struct write_rows {
  output_format format{};
};

using row_action = std::variant<apply_map, keep_columns, shuffle_rows, tag_rows, sample_rows, sort_rows,
                                aggregate_rows, count_rows, write_rows>;

/// A step is left out if there are no rows.
struct block_step {
  row_action action{};
  stage_id stage = no_stage;
};

/// Divides rows among parts, each of which stands for `per_part` of `outputs` blocks.
struct routing {
  std::size_t parts() const { return divide_up(outputs, per_part); }

  std::int64_t outputs = 1;
  std::int64_t per_part = 1;
  std::uint64_t seed = 0;
  /// With keys, a row goes past each of the `boundaries` that is not after it. Without, it goes at random.
  std::vector<data::sort_key> keys{};
  data::batch boundaries{};
  stage_id stage = no_stage;
};

/// The call's first argument.
struct recipe {
  std::vector<row_source> sources{};
  /// The sources from this one on go beside the others, instead of after them.
  std::optional<std::size_t> first_beside{};
  std::vector<block_step> steps{};
  std::optional<routing> routes{};
};

struct stage_lap {
  stage_id stage = no_stage;
  std::int64_t duration_ns = 0;
  std::int64_t rows = 0;  ///< 0 for a step that does not finish the stage's work.
  std::int64_t bytes = 0;
};

/// The call's last result. It spares the program fetching a block to learn its size.
struct block_report {
  std::string node{};
  std::vector<stage_lap> laps{};
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  data::batch no_rows{};
  /// The node's `ever_spilled_bytes` before and after, if the block went to its store.
  std::optional<std::pair<std::int64_t, std::int64_t>> spilled{};
};

/// Spares other files compiling the encoder.
value encode_recipe(const recipe& steps);

/// Yields the block or its parts, and then the report. It runs as a task, or on the actor of a pool.
extern const function_id make_block_id;

}  // namespace troupe::detail::datasets
