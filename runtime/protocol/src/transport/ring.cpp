#include "protocol/transport/ring.hpp"

#include <algorithm>
#include <cstring>

namespace troupe::detail {
namespace {

/// Clears the flag. Reads before writing, so that the cache line stays shared while nobody sleeps.
bool lower(std::atomic<bool>& flag) {
  return flag.load() && flag.exchange(false);
}

}  // namespace

std::size_t ring_writer::write(std::span<const char> bytes) {
  if (written_ - consumed_seen_ + bytes.size() > ring::capacity) consumed_seen_ = ring_->consumed.load();
  const std::size_t count = std::min<std::size_t>(bytes.size(), ring::capacity - (written_ - consumed_seen_));
  if (count == 0) return 0;
  const std::size_t start = written_ % ring::capacity;
  const std::size_t before_end = std::min(count, ring::capacity - start);
  std::memcpy(ring_->bytes.data() + start, bytes.data(), before_end);
  std::memcpy(ring_->bytes.data(), bytes.data() + before_end, count - before_end);
  ring_->written.store(written_ += count);
  return count;
}

bool ring_writer::must_wake_reader() {
  return lower(ring_->reader_asleep);
}

bool ring_writer::fall_asleep() {
  ring_->writer_asleep.store(true);
  return written_ - ring_->consumed.load() == ring::capacity;
}

void ring_writer::wake_up() {
  lower(ring_->writer_asleep);
}

bool ring_reader::read(std::vector<char>& out) {
  // The bound holds even if the other process has scribbled over the ring.
  const std::size_t count = std::min<std::size_t>(ring_->written.load() - consumed_, ring::capacity);
  if (count == 0) return false;
  const char* const bytes = ring_->bytes.data();
  const std::size_t start = consumed_ % ring::capacity;
  const std::size_t before_end = std::min(count, ring::capacity - start);
  out.insert(out.end(), bytes + start, bytes + start + before_end);
  out.insert(out.end(), bytes, bytes + (count - before_end));
  ring_->consumed.store(consumed_ += count);
  return true;
}

bool ring_reader::must_wake_writer() {
  return lower(ring_->writer_asleep);
}

bool ring_reader::fall_asleep() {
  ring_->reader_asleep.store(true);
  return ring_->written.load() == consumed_;
}

void ring_reader::wake_up() {
  lower(ring_->reader_asleep);
}

}  // namespace troupe::detail
