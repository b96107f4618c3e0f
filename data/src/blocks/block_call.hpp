#pragma once

// The calls that workers run for a dataset. One makes a block: it obtains rows, then applies maps to them.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "blocks/interval.hpp"
#include "troupe/detail/datasets/mapper.hpp"

namespace troupe::detail::datasets {

struct numbered_rows {
  interval ids{};
};

struct file_lines {
  std::string file{};
  bool keep_blank = false;
};

/// The input blocks end to end, or only some `rows` of that.
struct joined_rows {
  std::optional<interval> rows{};
};

/// One of `parts` even shares of the input blocks' rows, in the order that `seed` gives them.
struct shuffled_rows {
  std::uint64_t seed = 0;
  std::int64_t parts = 1;
  std::int64_t part = 0;
};

using row_source = std::variant<numbered_rows, file_lines, joined_rows, shuffled_rows>;

/// Its result is a `data::batch`.
call block_call(row_source source, std::span<const mapper> maps, std::span<const object> inputs);

/// Its result is the block's number of rows, which spares the caller fetching the block.
call count_call(const object& block);

}  // namespace troupe::detail::datasets
