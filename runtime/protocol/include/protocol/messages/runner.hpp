#pragma once

// To a node's runner.

#include "protocol/messages/calls.hpp"
#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {

/// A call, and which of its items are wanted.
struct task_spec {
  call what{};
  job_terms job{};
  std::uint32_t depth = 0;
  std::string label{};
  std::uint64_t first_item = 0;
  std::uint32_t items = 0;  ///< 0 for a call with a single result.
  bool together = false;
};

/// The content of `orphan_spec_sent`.
struct orphan {
  task_spec how{};
  object_id call{};  ///< The same in the orphan specs of all parts of one call.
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

/// `how` has no arguments: they are in `arguments`, as weak values.
struct lineage_recorded {
  object_id id{};
  task_spec how{};
  std::vector<weak_value> arguments{};
};

/// To the runner that keeps the lineage. Answered with `resolved`.
struct value_lost {
  object_id reply{};
  object_id lineage{};
  std::uint32_t part = 0;
};

}  // namespace troupe::detail
