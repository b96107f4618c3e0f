#pragma once

// What a caller leaves with its node's runner, so that a result can be computed without it.

#include "calls/pending_call.hpp"
#include "objects/object_table.hpp"

namespace troupe::detail {

/// A call, and which of its items are wanted.
struct recipe {
  call what{};
  job_terms job{};
  std::uint32_t depth = 0;
  std::string label{};
  std::uint64_t first_item = 0;
  std::uint32_t items = 0;  ///< 0 for a call with a single result.
  bool together = false;
};

/// The content of `bequeathed`.
struct will {
  recipe how{};
  object_id call{};  ///< The same in the wills of one call's parts.
  std::uint32_t part = 0;
};

/// A value that keeps nothing alive.
struct weak_value {
  buffer bytes{};
  std::uint64_t size = 0;
  object_id blob{};
  object_id lineage{};
  std::uint32_t part = 0;
  std::vector<object_id> refs{};
};

/// `how` lacks its arguments.
struct lineage_recorded {
  object_id id{};
  recipe how{};
  std::vector<weak_value> arguments{};
};

/// To the runner that keeps the lineage. Answered with `resolved`.
struct value_lost {
  object_id reply{};
  object_id lineage{};
  std::uint32_t part = 0;
};

/// None for an object that is not the result of a call with retries left.
std::optional<value> will_for(const cell& pending);

/// Gives a lineage to those of a task's new results that lie in the store, if it has retries left.
void record_lineage(object_table& objects, const pending_call& call, std::span<value> results);

}  // namespace troupe::detail
