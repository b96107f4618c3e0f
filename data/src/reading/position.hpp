#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace troupe::detail::datasets {

/// Users store these. The same plan must go on giving the same blocks, or the version must change.
struct position {
  std::uint64_t fingerprint = 0;
  std::uint64_t seed = 0;
  std::int64_t shuffle_buffer = 0;
  std::int64_t epoch = 0;
  /// Where the next row lies, or with a buffer the first of the stretch that it is shuffled in.
  std::int64_t block = 0;
  std::int64_t row = 0;
  std::int64_t rows_read = 0;      ///< In this epoch.
  std::int64_t parquet_bytes = 0;  ///< Neither stored nor compared if it is 0.
};

std::string to_json(const position& at);

/// Nothing for empty text. Throws `input_error` for any other that `to_json` did not write.
std::optional<position> position_from(const std::string& json);

}  // namespace troupe::detail::datasets
