#include "base/entropy.hpp"

#include <random>

namespace troupe::detail {

std::uint64_t fresh_seed() {
  thread_local std::random_device entropy;
  return std::uint64_t{entropy()} << 32 | entropy();
}

}  // namespace troupe::detail
