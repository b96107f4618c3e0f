#pragma once

// An execution plan is a fixed list of calls, with their arguments wired to each other. Bound graphs are
// lowered to execution plans.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "troupe/detail/call.hpp"

namespace troupe::detail {

/// Replaces the argument at `position` of a step.
struct wire {
  /// As a position: the step only waits for the slot.
  static constexpr std::uint32_t no_argument = UINT32_MAX;

  std::uint32_t position = 0;
  /// A slot. The execution plan's inputs fill the first slots, and each step's result the next one.
  std::uint32_t slot = 0;
};

struct step {
  call what{};
  std::vector<wire> wires{};  ///< From inputs and earlier steps only.
  /// The function's name, since an ingress lacks the executable's table of functions.
  std::string label{};
  /// If its last result was large, this task prefers the node on which that step last ran.
  std::optional<std::uint32_t> follows{};

  call wired(std::span<const argument> slots) const {
    call made = what;
    for (const auto& [position, slot] : wires) {
      if (position == wire::no_argument) {
        made.after.push_back(slots[slot].awaited);
      } else {
        made.arguments[position] = slots[slot];
      }
    }
    return made;
  }
};

/// Steps are submitted in order, so calls on one actor run in step order, one execution after another.
struct execution_plan {
  std::uint32_t inputs = 0;
  std::vector<step> steps{};
  std::vector<std::uint32_t> outputs{};  ///< Slots.
};

/// What a call returns in place of its result. Its caller submits the steps, which have no inputs.
struct returned_graph {
  std::vector<step> steps{};
  object result{};  ///< If null, the result is that of the step `output`.
  std::uint32_t output = 0;
  /// If not 0, the result is the checkpoint from which the fused call goes on at this stage.
  std::uint32_t resumed_stage = 0;

  explicit operator bool() const { return result || !steps.empty(); }
};

/// Returns what `call` is to return. Where the caller cannot take the graph, this runs it and waits.
value continue_with(const invocation& call, returned_graph graph);

struct plan_execution {
  std::vector<object> outputs;
  /// A `std::vector<call_timing>` with one per step, once all have ended. Null if the run is not timed.
  object timings;
};

struct prepared_plan;
using execution_plan_ptr = std::shared_ptr<prepared_plan>;

/// With a `record_key`, the timings so far of a run that fails or takes long are recorded, as by
/// `record_in_job`.
execution_plan_ptr prepare(execution_plan steps, std::string record_key = {});

/// Only the process that prepared a plan may run it. Returns at once.
plan_execution run(const execution_plan_ptr& prepared, std::vector<argument> inputs);

}  // namespace troupe::detail
