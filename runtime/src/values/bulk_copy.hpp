#pragma once

#include <cstddef>
#include <span>

namespace troupe::detail {

/// Like `memcpy`, but spreads a large copy over several cores, since one cannot saturate the memory bus.
void bulk_copy(std::byte* to, std::span<const std::byte> from);

/// Copies without the cache, which would read every destination line before overwriting it. The C library
/// does that only for very large copies. Other threads see the bytes once this is destroyed.
class cache_bypass {
public:
  cache_bypass() = default;
  cache_bypass(const cache_bypass&) = delete;
  cache_bypass& operator=(const cache_bypass&) = delete;
  ~cache_bypass();

  void copy(std::byte* to, std::span<const std::byte> from) const;
};

}  // namespace troupe::detail
