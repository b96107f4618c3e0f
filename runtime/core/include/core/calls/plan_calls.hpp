#pragma once

#include "core/calls/caller.hpp"
#include "troupe/detail/execution_plan.hpp"

namespace troupe::detail {

struct plan_calls {
  std::vector<object> results;  ///< Of each step.
  std::vector<object> outputs;
};

/// Submits the steps in order. `adjust` may change each call, and returns its item slots if it is a stream.
inline plan_calls submit_plan(caller& calls, const execution_plan& steps, std::vector<argument> slots,
                              const call_origin& origin,
                              function_ref<std::unique_ptr<item_slots>(std::size_t, call&)> adjust) {
  plan_calls made;
  for (const step& each : steps.steps) {
    call what = each.wired(slots);
    std::unique_ptr<item_slots> items = adjust(made.results.size(), what);
    made.results.push_back(calls.submit(std::move(what), origin, each.label, std::move(items)));
    slots.push_back({.awaited = made.results.back()});
  }
  for (const std::uint32_t slot : steps.outputs)
    made.outputs.push_back(slots[slot].awaited ? slots[slot].awaited
                                               : calls.objects().create({slots[slot].constant}));
  return made;
}

}  // namespace troupe::detail
