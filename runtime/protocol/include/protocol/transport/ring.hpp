#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace troupe::detail {

/// A stream of bytes from one process to another, laid out in shared memory. All zeros is an empty ring.
///
/// A side that is about to sleep raises its flag and then looks once more; the other side moves its position
/// and then looks at the flag. Sequential consistency makes at least one of them see the other.
struct ring {
  static constexpr std::size_t capacity = std::size_t{128} << 10;

  alignas(64) std::atomic<std::uint64_t> written;
  alignas(64) std::atomic<std::uint64_t> consumed;
  alignas(64) std::atomic<bool> reader_asleep;
  std::atomic<bool> writer_asleep;
  alignas(64) std::array<char, capacity> bytes;
};

class ring_writer {
public:
  explicit ring_writer(ring& shared) : ring_{&shared} {}

  /// Writes as much as fits, and returns how much that was.
  std::size_t write(std::span<const char> bytes);
  /// After writing. True once for each time that the reader fell asleep.
  bool must_wake_reader();

  /// Returns false if there is room already.
  bool fall_asleep();
  void wake_up();

private:
  ring* ring_;
  std::uint64_t written_ = 0;
  std::uint64_t consumed_seen_ = 0;  ///< Spares reading the other side's cache line while there is room.
};

class ring_reader {
public:
  explicit ring_reader(ring& shared) : ring_{&shared} {}

  /// Appends all that is there, and says whether there was anything.
  bool read(std::vector<char>& out);
  /// After reading. True once for each time that the writer fell asleep.
  bool must_wake_writer();

  /// Returns false if there is something to read already.
  bool fall_asleep();
  void wake_up();

private:
  ring* ring_;
  std::uint64_t consumed_ = 0;
};

}  // namespace troupe::detail
