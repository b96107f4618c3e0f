#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <filesystem>

#include "troupe/errors.hpp"

namespace troupe::detail {

inline void refuse_if_newer(const std::filesystem::path& file, std::int64_t found,
                            std::int64_t newest_known) {
  if (found <= newest_known) return;
  throw input_error{
      fmt::format("{} has format version {}, and this troupe reads up to version {}: install a later release",
                  file.string(), found, newest_known)};
}

}  // namespace troupe::detail
