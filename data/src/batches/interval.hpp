#pragma once

#include <algorithm>
#include <cstdint>

namespace troupe::detail::datasets {

/// `[first, last)`, of rows or of blocks.
struct interval {
  std::int64_t first = 0;
  std::int64_t last = 0;

  std::int64_t size() const { return last - first; }
  friend bool operator==(const interval&, const interval&) = default;
};

constexpr std::int64_t divide_up(std::int64_t items, std::int64_t per_group) {
  return items / per_group + (items % per_group != 0 ? 1 : 0);
}

/// One of `parts` nearly equal shares of `rows`. The larger ones come first.
constexpr interval even_share(std::int64_t rows, std::int64_t parts, std::int64_t part) {
  const auto start = [&](std::int64_t i) { return i * (rows / parts) + std::min(i, rows % parts); };
  return {start(part), start(part + 1)};
}

}  // namespace troupe::detail::datasets
