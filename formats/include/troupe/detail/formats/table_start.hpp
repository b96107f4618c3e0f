// Finds how the cells of a table in a text file are separated, and where it begins below any title.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace troupe::detail::formats {

using text_row = std::vector<std::string>;

struct start_hints {
  std::optional<char> separator{};
  std::optional<bool> header{};
  std::optional<std::int64_t> skip_lines{};
  /// As in edge lists: lines may be comments, spaces may separate, and there need be no header.
  bool is_lenient = false;
  /// Whether a row has names that only a header would.
  std::function<bool(const text_row&)> is_header{};
};

struct sampled_row {
  text_row cells{};
  std::size_t filled = 0;  ///< The cells up to the last that has anything in it.
  const char* start = nullptr;
  const char* end = nullptr;
};

struct table_start {
  char separator = '\0';            ///< 0 for a single column.
  std::size_t width = 1;            ///< The commonest number of cells.
  std::vector<sampled_row> rows{};  ///< The first ones. The header is among them.
  const char* below_title = nullptr;
};

/// `head` must end at a line's end. A row that could be data is never skipped as a title: if the title or the
/// separator is in doubt, this throws a `bad_text` that names the option to set.
table_start find_table(std::string_view head, const start_hints& options);

}  // namespace troupe::detail::formats
