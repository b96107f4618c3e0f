#pragma once

#include <span>

#include "base/time.hpp"
#include "node/machine.hpp"

namespace troupe::detail {

/// Says when a worker must go before the kernel picks a victim of its own, which might be the node.
class memory_guard {
public:
  /// With a `limit`, the node's processes may have that much together, however much the machine has free.
  explicit memory_guard(std::uint64_t limit) : limit_{limit} {}

  /// None if there is room, or if the last kill has not had the time to show.
  std::optional<memory_use> shortage(std::span<const int> pids, deadline now) const;
  /// Why the process is to be killed, or none if that would free too little to help.
  std::optional<std::string> condemn(int pid, const memory_use& shortage, deadline now);

private:
  std::uint64_t limit_;
  deadline calm_until_{};
};

}  // namespace troupe::detail
