#pragma once

#include <array>

#include "jobs/job_groups.hpp"

namespace troupe::detail::dag {

/// The chain of calls and waits that ended last. Every moment of the job belongs to one of its parts.
struct critical_path {
  enum part : std::uint8_t { running, queued, starting_workers, moving_data, program };
  static constexpr std::size_t part_count = 5;

  /// One pass through a call. A call that waited for another has one before that and one after it.
  struct stretch {
    const call_event* call = nullptr;
    std::int64_t begin_ns = 0;
    std::int64_t end_ns = 0;
    std::int64_t running_ns = 0;
    std::int64_t queued_ns = 0;
  };

  critical_path(const job_calls& calls, const job_groups& groups);

  std::array<std::int64_t, part_count> parts{};
  std::vector<stretch> stretches;  ///< In the order of time.
  std::map<group_id, std::int64_t> running_by_group;
  /// How much of it lay among calls that are only in the totals, and was split by those.
  std::int64_t estimated_ns = 0;
};

}  // namespace troupe::detail::dag
