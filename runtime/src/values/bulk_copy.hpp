#pragma once

#include <cstddef>
#include <span>

namespace troupe::detail {

/// Like `memcpy`, but spreads a large copy over several cores, since one cannot saturate the memory bus.
void bulk_copy(std::byte* to, std::span<const std::byte> from);

}  // namespace troupe::detail
