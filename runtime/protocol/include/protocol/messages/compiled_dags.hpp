#pragma once

#include "protocol/messages/calls.hpp"
#include "troupe/detail/execution_plan.hpp"

namespace troupe::detail {

/// A step, as its worker runs it. One that has no wires is set off by a token for `start_slot`.
struct stage {
  std::uint32_t slot = 0;            ///< Of its result.
  std::vector<std::string> names{};  ///< Of each of its fused stages, or its one name.
  function_id function{};
  std::string label{};
  object_id actor{};
  std::vector<value> arguments{};
  std::vector<wire> wires{};
  std::vector<endpoint> readers{};   ///< The workers, and perhaps the caller, that get its result.
  std::optional<outcome> failure{};  ///< Set if a constant argument failed, which fails every execution.
};

inline constexpr std::uint32_t start_slot = UINT32_MAX;

/// To a worker, with its stages in order. Answered with nothing. Each installation counts executions from 0.
struct stages_wanted {
  object_id reply{};
  std::uint64_t installation = 0;
  endpoint job{};
  std::uint32_t depth = 0;
  std::vector<stage> stages{};
};

struct stages_removed {
  std::uint64_t installation = 0;
};

/// The value of one slot in one execution. A failure passes through the stages that it keeps from running.
struct token {
  object_id installation{};  ///< The caller, and its number.
  std::uint64_t execution = 0;
  std::uint32_t slot = 0;
  bool is_timed = false;
  outcome result{};
};

/// To the caller, so that it need not wait for the failure to pass through the later stages.
struct stage_failed {
  std::uint64_t installation = 0;
  std::uint64_t execution = 0;
  std::uint32_t slot = 0;
  failure cause{};
};

/// To the caller: a worker has lost its link to another, which the caller may still reach.
struct reader_lost {
  std::uint64_t installation = 0;
  endpoint reader{};
  gone death{};
};

struct stage_timed {
  std::uint64_t installation = 0;
  std::uint64_t execution = 0;
  std::uint32_t slot = 0;
  call_timing timing{};
};

}  // namespace troupe::detail
