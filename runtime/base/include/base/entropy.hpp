#pragma once

#include <cstdint>

namespace troupe::detail {

std::uint64_t fresh_seed();

}  // namespace troupe::detail
