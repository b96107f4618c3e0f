#pragma once

#include <string_view>
#include <vector>

#include "troupe/detail/formats/csv_records.hpp"

namespace troupe::detail::formats {

bool is_comment(std::string_view line);

/// Iterates over the rows of a table, skipping comments and blank lines.
class table_rows {
public:
  /// A space as the separator stands for any run of spaces and tabs, and then there is no quoting.
  table_rows(std::string_view text, char separator, bool is_whole = true)
      : rest_{text}, separator_{separator}, quoted_{text, separator, is_whole} {}

  bool next();

  const std::vector<csv_cell>& cells() const { return separator_ == ' ' ? words_ : quoted_.cells(); }
  std::size_t filled() const { return separator_ == ' ' ? words_.size() : quoted_.filled(); }
  const char* start() const { return start_; }
  const char* end() const { return rest_.data(); }
  const std::vector<std::string_view>& comments() const { return comments_; }

private:
  void split_words(std::string_view line);

  std::string_view rest_;
  char separator_;
  const char* start_ = nullptr;
  csv_records quoted_;
  std::vector<csv_cell> words_;
  std::vector<std::string_view> comments_;
};

}  // namespace troupe::detail::formats
