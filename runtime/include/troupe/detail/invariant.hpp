#pragma once

#include <source_location>

namespace troupe::detail {

[[noreturn]] void invariant_broken(const char* claim, std::source_location where);

/// Stops the process if troupe itself has a bug, in release builds too. Bad input throws instead.
inline void invariant(bool holds, const char* claim,
                      std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]]
    invariant_broken(claim, where);
}

}  // namespace troupe::detail
