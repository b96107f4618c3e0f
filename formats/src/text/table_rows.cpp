#include "troupe/detail/formats/table_rows.hpp"

#include <algorithm>

#include "troupe/detail/formats/text_file.hpp"

namespace troupe::detail::formats {
namespace {

bool is_gap(char c) {
  return c == ' ' || c == '\t';
}

}  // namespace

bool is_comment(std::string_view line) {
  return line.starts_with('#') || line.starts_with('%') || line.starts_with("//");
}

bool table_rows::next() {
  comments_.clear();
  while (!rest_.empty()) {
    start_ = rest_.data();
    const auto* const first =
        std::ranges::find_if(rest_, [&](char c) { return !is_gap(c) && c != separator_; });
    const std::string_view content{first, rest_.end()};
    const bool is_remark = is_comment(content) && std::all_of(start_, first, is_gap);
    if (is_remark || content.empty() || *first == '\n' || *first == '\r') {
      const std::string_view line = take_line(rest_ = content);
      if (is_remark) comments_.push_back(line);
    } else if (separator_ == ' ') {
      split_words(take_line(rest_));
      return true;
    } else {
      quoted_.move_to(start_);
      const bool is_row = quoted_.next();
      rest_ = {is_row ? quoted_.end() : rest_.end(), rest_.end()};
      return is_row;
    }
  }
  return false;
}

void table_rows::split_words(std::string_view line) {
  words_.clear();
  for (const char* at = line.begin(); (at = std::find_if_not(at, line.end(), is_gap)) != line.end();) {
    const char* const first = std::exchange(at, std::find_if(at, line.end(), is_gap));
    const bool is_quoted = at - first >= 2 && *first == '"' && at[-1] == '"';
    words_.push_back({{is_quoted ? first + 1 : first, is_quoted ? at - 1 : at}, is_quoted});
  }
}

}  // namespace troupe::detail::formats
