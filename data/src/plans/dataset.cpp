#include "troupe/data/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "blocks/interval.hpp"
#include "plans/plan.hpp"
#include "troupe/detail/line_reader.hpp"

namespace troupe::data {

using namespace detail::datasets;

namespace {

constexpr std::int64_t range_block_rows_max = std::int64_t{1} << 19;

/// Enough blocks to keep several workers busy, unless they would be tiny. It must not depend on the cluster,
/// since maps and windows see the blocks.
std::int64_t default_blocks(std::int64_t rows) {
  return std::max(std::clamp<std::int64_t>(rows / 1024, 1, 16), divide_up(rows, range_block_rows_max));
}

}  // namespace

dataset range(std::int64_t rows) {
  within("range's number of rows", rows, 0, blocks_max * range_block_rows_max);
  return dataset{extended({}, range_source{rows, default_blocks(rows)})};
}

dataset read_text(const std::filesystem::path& input, const text_options& options) {
  auto files = std::make_shared<std::vector<std::filesystem::path>>(detail::input_files(input));
  // Workers have working folders of their own.
  for (std::filesystem::path& file : *files) file = std::filesystem::absolute(file);
  return dataset{extended({}, text_source{std::move(files), options.keep_blank_lines})};
}

dataset dataset::repartition(std::int64_t blocks) const {
  return dataset{extended(plan(), repartitioning{within("repartition's blocks", blocks, 1, blocks_max)})};
}

dataset dataset::map(mapper function) const {
  return dataset{extended(plan(), std::move(function))};
}

pipeline dataset::window(const window_options& options) const {
  return pipeline{extended(plan(), windowing{within("a window's blocks", options.blocks, 1, blocks_max)})};
}

pipeline dataset::repeat(std::optional<std::int64_t> epochs) const {
  return window({.blocks = outline_of(plan()).blocks}).repeat(epochs);
}

std::ostream& operator<<(std::ostream& out, const dataset& rows) {
  const outline known = outline_of(rows.plan());
  return out << fmt::format("Dataset(num_blocks={}, num_rows={}, schema={})", known.blocks,
                            known.rows ? std::to_string(*known.rows) : "?", known.schema.value_or("?"));
}

}  // namespace troupe::data
