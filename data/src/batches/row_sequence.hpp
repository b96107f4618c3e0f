#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "troupe/data/batch.hpp"

namespace troupe::detail::datasets {

/// Batches end to end, which stay where they are until rows are asked for.
class row_sequence {
public:
  /// Throws `input_error` unless the columns match those before. A batch without rows matches any.
  void push_back(data::batch part);

  std::int64_t rows() const { return starts_.back(); }

  /// Rows `[first, last)`. They are copied only if they span several parts.
  data::batch slice(std::int64_t first, std::int64_t last) const;

  /// A copy of the rows at `positions`, in that order.
  data::batch take(std::span<const std::int64_t> positions) const;

private:
  std::size_t part_of(std::int64_t position) const;

  std::vector<data::batch> parts_;
  std::vector<std::int64_t> starts_{0};  ///< Of each part, and then the end.
};

}  // namespace troupe::detail::datasets
