#include "troupe/data/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "plans/plan.hpp"
#include "troupe/detail/formats/locations.hpp"

namespace troupe::data {

using namespace detail::datasets;
using detail::within;
namespace formats = detail::formats;

namespace {

constexpr std::int64_t block_bytes_wanted = 4 << 20;
constexpr std::int64_t block_bytes_max = 1 << 30;

/// Enough blocks to keep several workers busy, unless they would be tiny. It must not depend on the cluster,
/// since maps and windows see the blocks.
std::int64_t default_blocks(std::int64_t rows, std::int64_t bytes) {
  return std::max(std::clamp<std::int64_t>(rows / 1024, 1, 16),
                  std::min(rows, divide_up(bytes, block_bytes_wanted)));
}

std::vector<formats::file_entry> files_at(const paths& input, const file_extensions& given,
                                          const std::vector<std::string>& usual = {}) {
  if (!given) return formats::list_files(input.all, usual);
  std::vector<std::string> wanted;
  for (const std::string& each : *given) wanted.push_back(formats::ending_of("file." + each).extension);
  std::vector<formats::file_entry> files = formats::list_files(input.all, wanted);
  std::erase_if(files, [&](const formats::file_entry& each) {
    return !wanted.empty() && std::ranges::count(wanted, formats::ending_of(each.path).extension) == 0;
  });
  if (files.empty())
    throw input_error{fmt::format("none of the files has the extension {}", fmt::join(*given, " or "))};
  return files;
}

std::int64_t checked_size(std::int64_t block_bytes) {
  return within("block_bytes", block_bytes, 1, block_bytes_max);
}

dataset reading(std::string name, file_source source) {
  std::string detail =
      source.files.size() == 1
          ? std::filesystem::path{formats::without_query(source.files[0].path)}.filename().string()
          : counted(std::ssize(source.files), "file");
  if (source.block_bytes != default_block_bytes)
    detail += fmt::format("\nblocks of {}", counted(source.block_bytes, "byte"));
  return dataset{extended({}, {std::move(name), std::move(detail)}, {std::move(source)})};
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
  return reading("read_text",
                 source_of(files_at(input, options.extensions), line_format{options.keep_blank_lines},
                           checked_size(options.block_bytes)));
}

dataset read_csv(const paths& input, const csv_options& options) {
  const auto files = files_at(input, options.extensions);
  const formats::csv_dialect dialect{options.separator,      options.decimal,        options.header,
                                     options.skip_lines,     options.date_format,    options.guard_formulas,
                                     options.pad_short_rows, options.keep_empty_rows};
  return reading("read_csv", source_of(files, survey_csv(files, dialect, options.types, options.columns),
                                       checked_size(options.block_bytes), options.types, options.columns));
}

dataset read_jsonl(const paths& input, const jsonl_options& options) {
  const auto files = files_at(input, options.extensions, {"json", "jsonl", "ndjson"});
  return reading("read_jsonl", source_of(files, survey_json(files, options.types, options.columns),
                                         checked_size(options.block_bytes), options.types, options.columns));
}

dataset read_parquet(const paths& input, const columnar_options& options) {
  return reading("read_parquet", source_of(files_at(input, options.extensions, {"parquet", "pq"}),
                                           columnar_format{formats::columnar::parquet}, default_block_bytes,
                                           options.types, options.columns));
}

dataset read_arrow(const paths& input, const columnar_options& options) {
  return reading("read_arrow",
                 source_of(files_at(input, options.extensions, {"arrow", "arrows", "feather", "ipc"}),
                           columnar_format{formats::columnar::ipc}, default_block_bytes, options.types,
                           options.columns));
}

dataset read_npy(const paths& input, const npy_options& options) {
  return reading("read_npy", source_of(files_at(input, options.extensions, {"npy"}),
                                       npy_format{options.column}, checked_size(options.block_bytes)));
}

dataset read_binary_files(const paths& input, const binary_options& options) {
  return reading("read_binary_files",
                 source_of(files_at(input, options.extensions), binary_format{options.decompress},
                           checked_size(options.block_bytes)));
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
