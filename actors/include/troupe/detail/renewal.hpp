#pragma once

#include <string>

namespace troupe::detail {

/// How to get a stored value anew: by calling a named actor's method, which returns a ref to it. A value that
/// would go stale with a cluster keeps one in an optional field called `troupe_renewal`, and what holds the
/// value then comes back with a new one instead of a copy.
struct renewal {
  std::string name{};
  std::string name_space{};
  std::string method{};
};

}  // namespace troupe::detail
