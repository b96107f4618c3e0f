#pragma once

#include <span>

#include "base/machine/machine.hpp"
#include "base/time.hpp"

namespace troupe::detail {

/// Says which process must go before the kernel picks a victim of its own, which might be the node.
class memory_guard {
public:
  /// With a `limit`, the node's processes may have that much together, however much the machine has free.
  explicit memory_guard(std::uint64_t limit) : limit_{limit} {}

  /// None if there is room, or if the last kill has not had the time to show.
  std::optional<memory_use> shortage(std::span<const int> pids, deadline now) const;

  /// What it costs to kill a process, the cheapest first.
  enum class loss : std::uint8_t { nothing, an_attempt, its_work };
  struct candidate {
    int pid = 0;
    loss cost = loss::its_work;
  };
  struct verdict {
    std::size_t index = 0;
    std::string reason;  ///< Reads on from a subject.
  };
  /// The one that holds most, or a cheaper one that holds nearly as much. Of equals, the first. None if the
  /// memory is held outside the node.
  std::optional<verdict> choose(std::span<const candidate> candidates, const memory_use& shortage,
                                deadline now);

private:
  std::uint64_t limit_;
  deadline calm_until_{};
};

}  // namespace troupe::detail
