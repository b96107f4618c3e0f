#pragma once

#include <string>

namespace troupe::detail {

/// Names an actor's method that returns a ref to a fresh copy of a stored value. A value that would go stale
/// with its cluster keeps a `renewal` in an optional field called `troupe_renewal`. Whatever holds the value
/// is then recovered with a fresh value instead of the stored one.
struct renewal {
  std::string name{};
  std::string name_space{};
  std::string method{};
};

}  // namespace troupe::detail
