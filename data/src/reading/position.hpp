#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace troupe::detail::datasets {

/// Users store positions, so a plan must always give the same blocks, or the version must change.
struct position {
  std::uint64_t fingerprint = 0;
  std::uint64_t seed = 0;
  std::int64_t shuffle_buffer = 0;
  std::int64_t epoch = 0;
  /// The next row or, with a shuffle buffer, the first row of the current buffer.
  std::int64_t block = 0;
  std::int64_t row = 0;
  std::int64_t rows_read = 0;  ///< In this epoch.
  // These are neither stored nor compared if they are 0.
  std::int64_t parquet_bytes = 0;
  std::int64_t block_rows = 0;  ///< Tells whether the plan's functions still keep the same rows.
};

std::string to_json(const position& at);

/// Returns nothing for empty text. Throws `input_error` for text that `to_json` did not write.
std::optional<position> position_from(const std::string& json);

}  // namespace troupe::detail::datasets
