#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "convert/record.hpp"

namespace troupe::graph::internal {

/// The parts of some text between separators. There is no quoting.
class fields {
public:
  fields(std::string_view text, char separator) : rest_{text}, separator_{separator} {}

  bool has_more() const { return has_more_; }
  std::string_view rest() const { return rest_; }

  /// Returns empty text after the last field.
  std::string_view next() {
    const std::string_view field = rest_.substr(0, rest_.find(separator_));
    has_more_ = field.size() < rest_.size();
    rest_.remove_prefix(field.size() + (has_more_ ? 1 : 0));
    return field;
  }

private:
  std::string_view rest_;
  char separator_;
  bool has_more_ = true;
};

inline std::vector<std::string_view> first_fields(std::string_view text, char separator, std::size_t most) {
  std::vector<std::string_view> found;
  for (fields all{text, separator}; all.has_more() && found.size() < most;) found.push_back(all.next());
  return found;
}

std::optional<feature_form> tsv_form(std::string_view code);

}  // namespace troupe::graph::internal
