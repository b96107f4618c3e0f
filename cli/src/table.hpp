#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

namespace troupe::cli {

using table = std::vector<std::vector<std::string>>;

/// Prints rows of equal length in columns. Control characters in a cell cannot reach the terminal.
inline void print_table(table rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      std::ranges::replace_if(
          row[i], [](unsigned char c) { return c < ' ' || c == 127; }, '?');
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}  ", row[i], widths[i]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace troupe::cli
