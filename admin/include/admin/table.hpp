#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

namespace troupe::detail::observing {

using table = std::vector<std::vector<std::string>>;

/// Lines of users' text, without the control characters that a terminal would obey.
inline std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 127; }, '?');
  return text;
}

/// Rows of equal length, in columns. Control characters in a cell cannot reach the terminal.
inline std::string table_text(table rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      std::ranges::replace_if(
          row[i], [](unsigned char c) { return c < ' ' || c == 127; }, '?');
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}  ", row[i], widths[i]);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

inline void print_table(table rows) {
  fmt::print("{}", table_text(std::move(rows)));
}

}  // namespace troupe::detail::observing
