#include "troupe/data/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "files/csv.hpp"
#include "files/jsonl.hpp"
#include "plans/plan.hpp"
#include "text/text_file.hpp"

namespace troupe::data {

using namespace detail::datasets;
using detail::within;

namespace {

constexpr std::int64_t block_bytes_wanted = 4 << 20;
constexpr std::int64_t block_bytes_max = 1 << 30;

/// Enough blocks to keep several workers busy, unless they would be tiny. It must not depend on the cluster,
/// since maps and windows see the blocks.
std::int64_t default_blocks(std::int64_t rows, std::int64_t bytes) {
  return std::max(std::clamp<std::int64_t>(rows / 1024, 1, 16),
                  std::min(rows, divide_up(bytes, block_bytes_wanted)));
}

dataset reading(std::string name, std::vector<std::string> files, file_format format,
                std::int64_t block_bytes) {
  within("block_bytes", block_bytes, 1, block_bytes_max);
  std::string detail = files.size() == 1 ? std::filesystem::path{files[0]}.filename().string()
                                         : counted(std::ssize(files), "file");
  if (block_bytes != default_block_bytes)
    detail += fmt::format("\nblocks of {}", counted(block_bytes, "byte"));
  return dataset{extended({}, {std::move(name), std::move(detail)},
                          {source_of(std::move(files), std::move(format), block_bytes)})};
}

dataset holding(std::string name, const batch& rows) {
  return dataset{extended({}, {std::move(name), counted(rows.rows(), "row")},
                          {held_source{rows, default_blocks(rows.rows(), rows.bytes())}})};
}

}  // namespace

dataset range(std::int64_t rows) {
  constexpr std::int64_t id_bytes = sizeof(std::int64_t);
  within("range's number of rows", rows, 0, blocks_max * (block_bytes_wanted / id_bytes));
  return dataset{extended({}, {"range", counted(rows, "row")},
                          {range_source{rows, default_blocks(rows, rows * id_bytes)}})};
}

dataset from_batch(const batch& rows) {
  return holding("from_items", rows);
}

dataset from_tensor(const any_tensor& rows, std::string column) {
  return holding("from_tensor", {{std::move(column), rows}});
}

dataset read_text(const paths& input, const text_options& options) {
  return reading("read_text", detail::files_in(input.all), line_format{options.keep_blank_lines},
                 options.block_bytes);
}

dataset read_csv(const paths& input, const csv_options& options) {
  const std::vector<std::string> files = detail::files_in(input.all);
  return reading("read_csv", files, csv_format_of(files, options), options.block_bytes);
}

dataset read_jsonl(const paths& input, const jsonl_options& options) {
  const std::vector<std::string> files = detail::files_in(input.all);
  return reading("read_jsonl", files, jsonl_format_of(files, options), options.block_bytes);
}

dataset read_npy(const paths& input, const npy_options& options) {
  return reading("read_npy", detail::files_in(input.all), npy_format{options.column}, options.block_bytes);
}

dataset read_binary_files(const paths& input, const binary_options& options) {
  return reading("read_binary_files", detail::files_in(input.all), binary_format{options.decompress},
                 options.block_bytes);
}

}  // namespace troupe::data

namespace troupe::detail::datasets {

plan_ptr plan_of_windows(window_sequence windows, bool can_begin_again) {
  if (!can_begin_again) {
    windows = [once = std::move(windows), has_begun = std::make_shared<std::atomic<bool>>()] {
      if (!has_begun->exchange(true)) return once();
      throw input_error{"from_iterable was given a sequence that can be read only once, and it has been"};
    };
  }
  return extended({}, {"from_iterable"}, {window_source{std::move(windows), can_begin_again}});
}

}  // namespace troupe::detail::datasets
