#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "troupe/data/file_options.hpp"
#include "troupe/data/pipeline.hpp"

namespace troupe::detail::datasets {

/// Begins a sequence of windows.
using window_sequence = std::function<generator<data::dataset>()>;

plan_ptr plan_of_windows(window_sequence windows, bool can_begin_again);

template <class Functions>
generator<data::dataset> call_each(std::shared_ptr<Functions> functions) {
  for (auto&& function : *functions) {
    const data::dataset window = function();
    co_yield window;
  }
}

}  // namespace troupe::detail::datasets

namespace troupe::data {

/// The numbers from 0 to `rows - 1`, in an `int64` column named `id`.
[[nodiscard]] dataset range(std::int64_t rows);

[[nodiscard]] dataset from_batch(const batch& rows);

/// The columns are those of `batch_of`.
template <class Row>
[[nodiscard]] dataset from_items(std::vector<Row> rows) {
  return from_batch(batch_of(std::move(rows)));
}
template <class Row>
[[nodiscard]] dataset from_items(std::initializer_list<Row> rows) {
  return from_items(std::vector(rows));
}

/// A row for each index of the first dimension.
[[nodiscard]] dataset from_tensor(const any_tensor& rows, std::string column = "data");

/// A window for each function in a range, which may be endless. Each returns a dataset, and is called in the
/// reading process when its window is at most two ahead of the reader.
template <std::ranges::input_range Functions>
[[nodiscard]] pipeline from_iterable(Functions functions) {
  auto begin = [all = std::make_shared<Functions>(std::move(functions))] {
    return detail::datasets::call_each(all);
  };
  return pipeline{detail::datasets::plan_of_windows(begin, std::ranges::forward_range<Functions>)};
}

// Workers open the files, so every node must see them under the same path. These throw `input_error` if a
// path matches nothing.

/// The lines, in a column named `text`.
[[nodiscard]] dataset read_text(const paths& input, const text_options& options = {});

/// Looks at the files at once, to find the columns and their types.
[[nodiscard]] dataset read_csv(const paths& input, const csv_options& options = {});

/// Objects, one on each line or in one array, whose keys are the columns. Looks at the files at once.
[[nodiscard]] dataset read_jsonl(const paths& input, const jsonl_options& options = {});

/// A block for each row group. Reads the files' footers at once.
[[nodiscard]] dataset read_parquet(const paths& input, const columnar_options& options = {});
/// Arrow's own files, which are also known as Feather, and its streams.
[[nodiscard]] dataset read_arrow(const paths& input, const columnar_options& options = {});
/// A row for each index of the arrays' first dimension.
[[nodiscard]] dataset read_npy(const paths& input, const npy_options& options = {});

/// A row for each file, with the columns `path` and `bytes`.
[[nodiscard]] dataset read_binary_files(const paths& input, const binary_options& options = {});

}  // namespace troupe::data
