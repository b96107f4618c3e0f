#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <optional>

#include "troupe/data/pipeline.hpp"

namespace troupe::data {

struct window_options {
  /// In each window but the last.
  number<std::int64_t> blocks = 10;
};

/// Rows in order, divided into blocks that workers compute. Nothing runs until the rows are read.
class dataset : public planned_rows {
public:
  using planned_rows::planned_rows;

  /// The same rows in the same order, in blocks whose sizes differ by at most one.
  [[nodiscard]] dataset repartition(std::int64_t blocks) const;

  /// Replaces each block that has rows with `F(block, extra...)`, which may have other columns and another
  /// number of rows. The extra arguments are captured now, and a ref may stand in for any.
  template <auto F, class... Extra>
  [[nodiscard]] dataset map_batches(const Extra&... extra) const {
    return map(detail::datasets::make_mapper<F>(extra...));
  }

  [[nodiscard]] pipeline window(const window_options& options = {}) const;

  /// As `pipeline::repeat`, with all blocks in one window.
  [[nodiscard]] pipeline repeat(std::optional<std::int64_t> epochs = {}) const;

private:
  dataset map(detail::datasets::mapper function) const;
};

/// Prints `Dataset(num_blocks=5, num_rows=2708, schema={id: int64})`, with `?` for what only a run can tell.
std::ostream& operator<<(std::ostream& out, const dataset& rows);

/// The numbers from 0 to `rows - 1`, in an `int64` column named `id`.
[[nodiscard]] dataset range(std::int64_t rows);

struct text_options {
  /// Keeps the lines that are empty or hold only spaces and tabs.
  bool keep_blank_lines = false;
};

/// The lines of a file, or of a folder's files in name order, in a column named `text`. Each file is one
/// block, and every node must see it under the same path.
[[nodiscard]] dataset read_text(const std::filesystem::path& input, const text_options& options = {});

}  // namespace troupe::data
