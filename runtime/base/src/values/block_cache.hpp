#pragma once

#include <cstddef>
#include <memory>

namespace troupe::detail {

/// Below this, the C library reuses memory well enough.
inline constexpr std::size_t cached_block_bytes_min = std::size_t{256} << 10;

/// Page-aligned bytes, which are kept for reuse once they are freed: the kernel takes several times as long
/// to hand out a fresh page as a program takes to fill it. A process keeps up to 256 MiB.
std::shared_ptr<std::byte[]> cached_block(std::size_t size);

}  // namespace troupe::detail
