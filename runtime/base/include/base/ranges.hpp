#pragma once

// Each returns an option's value, or throws an `input_error` that names it.

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

#include "troupe/errors.hpp"

namespace troupe::detail {

inline std::int64_t within(std::string_view what, std::int64_t given, std::int64_t least,
                           std::int64_t most = INT64_MAX) {
  if (given >= least && given <= most) return given;
  if (most == INT64_MAX) throw input_error{fmt::format("{} must be at least {}, not {}", what, least, given)};
  throw input_error{fmt::format("{} must be from {} to {}, not {}", what, least, most, given)};
}

inline double real_within(std::string_view what, double given, double least, double most) {
  if (given >= least && given <= most) return given;
  throw input_error{fmt::format("{} must be from {:g} to {:g}, not {}", what, least, most, given)};
}

}  // namespace troupe::detail
