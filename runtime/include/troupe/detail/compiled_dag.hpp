#pragma once

// A compiled DAG is an execution plan installed in the workers of its actors. Values pass from worker to
// worker, and only the inputs and outputs of an execution touch its caller.

#include "troupe/detail/execution_plan.hpp"

namespace troupe::detail {

/// Executions that are under way finish after it is destroyed.
class compiled_dag {
public:
  /// Every step needs an actor, and for errors a name, or one per fused stage. Returns at once; the first
  /// execution waits for the actors and for the executions of `replaced`.
  compiled_dag(execution_plan steps, std::vector<std::vector<std::string>> stage_names, int max_in_flight,
               const compiled_dag* replaced);
  compiled_dag(compiled_dag&&) = delete;
  ~compiled_dag();

  /// Waits while `max_in_flight` executions are unfinished. Only a few executions a second have `timings`.
  plan_execution run(std::vector<argument> inputs) const;

private:
  std::uint64_t session_;
  std::uint64_t number_;
};

}  // namespace troupe::detail
