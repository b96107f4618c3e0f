#pragma once

#include <string>
#include <string_view>

namespace troupe::cli {

/// Quoted, so that a shell takes it as one word and expands nothing in it.
inline std::string shell_word(std::string_view word) {
  std::string text = "'";
  for (const char c : word) c == '\'' ? text += "'\\''" : text += c;
  return text + '\'';
}

}  // namespace troupe::cli
