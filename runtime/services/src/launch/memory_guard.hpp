#pragma once

#include <span>

#include "base/machine/machine.hpp"
#include "base/time.hpp"

namespace troupe::detail {

/// Chooses a process to kill before the kernel's OOM killer does, since that might pick the node.
class memory_guard {
public:
  /// With a `limit`, the node's processes may have that much together, however much the machine has free.
  explicit memory_guard(std::uint64_t limit) : limit_{limit} {}

  /// Returns nothing if there is room, or if the last kill has not had time to free its memory.
  std::optional<memory_use> shortage(std::span<const int> pids, deadline now);
  /// How long from `now` the room that `shortage` last found is sure to last, up to a second.
  std::chrono::milliseconds time_to_fill(deadline now) const;

  /// What it costs to kill a process, from cheapest to dearest.
  enum class loss : std::uint8_t { nothing, an_attempt, its_work };
  struct candidate {
    int pid = 0;
    loss cost = loss::its_work;
  };
  struct verdict {
    std::size_t index = 0;
    std::string reason;  ///< Completes a sentence about the process.
  };
  /// Picks the process with the most memory, or a cheaper one with nearly as much; the first wins a tie.
  /// Returns nothing if the memory is mostly held outside the node.
  std::optional<verdict> choose(std::span<const candidate> candidates, const memory_use& shortage,
                                deadline now);

private:
  std::uint64_t limit_;
  double cpus_ = usable_cpus();
  deadline has_room_until_{};
  deadline calm_until_{};
};

}  // namespace troupe::detail
