#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <utility>

namespace troupe::cli {

/// `NAME=AMOUNT`, or nothing if the flag is anything else.
inline std::optional<std::pair<std::string, double>> parse_resource(const std::string& flag) {
  const std::size_t equals = flag.find('=');
  if (equals == 0 || equals == std::string::npos) return std::nullopt;
  double amount = -1;
  const char* const end = flag.data() + flag.size();
  if (std::from_chars(flag.data() + equals + 1, end, amount).ptr != end || !(amount >= 0 && amount <= 1e13)) {
    return std::nullopt;
  }
  return std::pair{flag.substr(0, equals), amount};
}

}  // namespace troupe::cli
