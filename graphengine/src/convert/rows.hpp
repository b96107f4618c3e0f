#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "convert/record.hpp"

namespace troupe::graph::internal {

/// All that the input says about one id.
struct row {
  std::int64_t id = 0;
  std::int32_t type = no_type;
  std::span<record> mentions{};  ///< Node records in input order, with the implied records last.
  std::span<record> edges{};     ///< In their stored order.
};

/// A bucket's records, sorted so that the result does not depend on their order.
struct sorted_rows {
  sorted_rows(std::string_view buffer, bool drops_repeats);
  sorted_rows(sorted_rows&&) = delete;

  std::vector<record> records;
  std::vector<row> rows;  ///< By type, then id.
};

}  // namespace troupe::graph::internal
