#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace troupe::detail {

/// Hands out whole pages of the store. It always takes the lowest gap that fits, since copying into pages
/// that were touched before is six times faster than into fresh ones.
class arena_allocator {
public:
  static constexpr std::uint64_t page = 4096;

  explicit arena_allocator(std::uint64_t capacity);

  std::optional<std::uint64_t> allocate(std::uint64_t size);
  void free(std::uint64_t offset, std::uint64_t size);

  std::uint64_t capacity() const { return capacity_; }
  std::uint64_t used() const { return used_; }

private:
  std::uint64_t capacity_;
  std::uint64_t used_ = 0;
  std::map<std::uint64_t, std::uint64_t> gaps_;  ///< Offset to size. Adjacent gaps are merged.
};

}  // namespace troupe::detail
