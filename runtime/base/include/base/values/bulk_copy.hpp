#pragma once

#include <cstddef>
#include <span>

namespace troupe::detail {

/// Like `memcpy`, but spreads a large copy over several cores, since one cannot saturate the memory bus.
void bulk_copy(std::byte* to, std::span<const std::byte> from);

/// Copies `total_bytes` in parts. A total too large for the CPU cache is written with non-temporal stores,
/// which `memcpy` would choose only for a large part. Other threads see the bytes once this is destroyed.
class part_copier {
public:
  explicit part_copier(std::size_t total_bytes);
  part_copier(part_copier&&) = delete;
  ~part_copier();

  void copy(std::byte* to, std::span<const std::byte> from) const;

private:
  bool bypasses_cache_;
};

}  // namespace troupe::detail
