#include "store/arena_allocator.hpp"

#include <algorithm>

#include "troupe/detail/buffer.hpp"

namespace troupe::detail {

arena_allocator::arena_allocator(std::uint64_t capacity) : capacity_{capacity / page * page} {
  gaps_.emplace(0, capacity_);
}

std::optional<std::uint64_t> arena_allocator::allocate(std::uint64_t size) {
  size = round_up(size, page);
  const auto gap = std::ranges::find_if(gaps_, [&](const auto& each) { return each.second >= size; });
  if (gap == gaps_.end()) return std::nullopt;
  const auto [offset, room] = *gap;
  gaps_.erase(gap);
  if (room > size) gaps_.emplace(offset + size, room - size);
  used_ += size;
  return offset;
}

void arena_allocator::free(std::uint64_t offset, std::uint64_t size) {
  size = round_up(size, page);
  used_ -= size;
  if (const auto after = gaps_.extract(offset + size)) size += after.mapped();
  if (auto before = gaps_.lower_bound(offset); before != gaps_.begin()) {
    if (--before; before->first + before->second == offset) {
      before->second += size;
      return;
    }
  }
  gaps_.emplace(offset, size);
}

}  // namespace troupe::detail
