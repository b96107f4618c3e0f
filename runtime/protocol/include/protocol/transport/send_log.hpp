#pragma once

#include <atomic>

#include "protocol/messages/direct.hpp"

namespace troupe::detail {

/// A direct connection only saves time, so it never takes the last descriptors of a node or a process.
inline constexpr std::size_t descriptors_kept_from_connections = 32;

/// The frames that a process has sent on a direct connection, until its peer acknowledges them. It lies in
/// memory that the process shares with its node, which resends them if the connection or the process ends.
/// All zeros is an empty log.
class send_log {
public:
  static constexpr std::size_t capacity = std::size_t{512} << 10;

  /// Returns false, and adds nothing, if they do not fit.
  bool append(std::span<const char> frames);
  /// Returns false for a count that no peer could have received.
  bool acknowledge(std::uint64_t bytes);
  direct_closed unacknowledged(std::uint64_t id) const;

private:
  std::atomic<std::uint64_t> written_;
  std::atomic<std::uint64_t> acknowledged_;
  std::array<char, capacity> bytes_;
};

}  // namespace troupe::detail
