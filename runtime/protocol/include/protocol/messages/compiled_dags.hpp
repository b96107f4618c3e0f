#pragma once

#include "protocol/messages/calls.hpp"
#include "protocol/messages/groups.hpp"
#include "troupe/detail/execution_plan.hpp"

namespace troupe::detail {

/// Where one of a stage's inputs comes from, for the job's graph and for explanations.
struct stage_source {
  link_role role{};
  group_id group{};
  object_id fixed{};       ///< An actor or a ref that every execution uses, or else none.
  std::uint32_t step = 0;  ///< Otherwise, the step and its worker.
  endpoint worker{};
};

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
  call_site site{};
  interned_text scope{};
  std::vector<stage_source> sources{};
  int exception_retries = 0;
  buffer cache{};
};

inline constexpr std::uint32_t start_slot = UINT32_MAX;

/// Numbers the calls of one installation, apart from its caller's own, which count up from 1.
struct stage_ids {
  static constexpr int installation_shift = 40;

  object_id first{};
  std::uint32_t inputs = 0;
  std::uint32_t steps = 0;

  static bool is_stage(const object_id& id) {
    return id.manager() == port{} && id.serial >> installation_shift != 0;
  }
  object_id of(std::uint64_t execution, std::uint32_t step) const {
    return {first.creator, first.serial + execution * steps + step};
  }
  /// The execution and the step, if the id is one of these.
  std::optional<std::pair<std::uint64_t, std::uint32_t>> place_of(const object_id& id) const {
    const std::uint64_t number = id.serial - first.serial;
    if (id.creator != first.creator || steps == 0 || number >> installation_shift != 0) return std::nullopt;
    return std::pair{number / steps, static_cast<std::uint32_t>(number % steps)};
  }
};

/// To a worker, with its stages in order. Answered with nothing. Each installation counts executions from 0.
struct stages_wanted {
  object_id reply{};
  std::uint64_t installation = 0;
  endpoint job{};
  std::uint32_t depth = 0;
  std::vector<stage> stages{};
  stage_ids ids{};
  call_parent parent{};
  bool is_recorded = false;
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
  std::uint64_t finished_below = 0;  ///< As in `executions_finished`.
};

/// To a worker: it may drop the tokens of these executions. Sent only if no token follows soon to say so.
struct executions_finished {
  std::uint64_t installation = 0;
  std::uint64_t below = 0;
};

/// To a worker: start no more stages, since another worker has died. Answered with a `std::vector<token>` of
/// all that it has made or got, once its stages that had begun have ended.
struct stages_stopped {
  object_id reply{};
  std::uint64_t installation = 0;
  endpoint dead{};  ///< If set, the answer waits for this worker's last tokens too.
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
