#pragma once

#include <cstdint>

namespace troupe::detail {

/// 64 bits from the system, for work that was given no seed.
std::uint64_t fresh_seed();

}  // namespace troupe::detail
