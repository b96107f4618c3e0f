#pragma once

#include "core/calls/caller.hpp"
#include "troupe/detail/execution_plan.hpp"

namespace troupe::detail {

class execution_progress;

/// An execution plan in the process that prepared it. Only that process's `executions` changes it.
struct prepared_plan {
  struct last_run {
    std::string node{};
    bool had_large_result = false;
  };

  endpoint owner;
  execution_plan steps;
  std::string record_key;
  std::vector<last_run> last_runs = std::vector<last_run>(steps.steps.size());  ///< By step.
  deadline next_failure_recorded{};
};

struct executions_tick {};

/// Runs a process's execution plans as its own calls, and follows each run for drawings.
class executions {
public:
  explicit executions(caller& calls) : calls_{calls}, tick_{calls.objects().out(), std::chrono::seconds{1}} {}

  plan_execution start(const execution_plan_ptr& plan, const call_origin& origin,
                       std::vector<argument> inputs);

  void on(endpoint from, const executions_tick& message);

private:
  friend execution_progress;

  caller& calls_;
  ticker<executions_tick> tick_;
  std::map<const prepared_plan*, std::weak_ptr<execution_progress>> latest_;  ///< Of the recorded plans.
};

}  // namespace troupe::detail
