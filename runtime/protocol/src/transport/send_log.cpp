#include "protocol/transport/send_log.hpp"

#include <algorithm>
#include <string>

namespace troupe::detail {

bool send_log::append(std::span<const char> frames) {
  const std::uint64_t end = written_.load(std::memory_order_relaxed);
  if (frames.size() > capacity - (end - acknowledged_.load(std::memory_order_relaxed))) return false;
  const std::size_t until_wrap = std::min(frames.size(), capacity - end % capacity);
  std::ranges::copy(frames.first(until_wrap), &bytes_[end % capacity]);
  std::ranges::copy(frames.subspan(until_wrap), bytes_.data());
  written_.store(end + frames.size(), std::memory_order_release);
  return true;
}

bool send_log::acknowledge(std::uint64_t bytes) {
  if (bytes < acknowledged_ || bytes > written_) return false;
  acknowledged_ = bytes;
  return true;
}

direct_closed send_log::unacknowledged(std::uint64_t id) const {
  const std::uint64_t first = acknowledged_;
  const std::uint64_t size = written_ - first;
  // A process that crashed may have overwritten the counts.
  if (size > capacity) return {id};
  std::string frames{&bytes_[first % capacity], std::min(size, capacity - first % capacity)};
  frames.append(bytes_.data(), size - frames.size());
  return {id, first, buffer::copy_of(bytes_of(frames))};
}

}  // namespace troupe::detail
