#pragma once

// A flow is a routine that has been installed in the workers of its actors. Values then pass from worker to
// worker, and only the inputs and outputs of an execution touch its caller.

#include "troupe/detail/routine.hpp"

namespace troupe::detail {

/// Executions that are under way finish after it is destroyed.
class flow {
public:
  /// Every step has an actor. For errors, each has a name, or one for each of its laps. Returns at once; the
  /// first execution waits for the actors, and for the executions of the flow that this one replaces.
  flow(routine steps, std::vector<std::vector<std::string>> stage_names, int max_in_flight,
       const flow* replaced);
  flow(const flow&) = delete;
  flow& operator=(const flow&) = delete;
  ~flow();

  /// Waits while `max_in_flight` executions are unfinished. Only a few executions a second have `timings`.
  routine_run run(std::vector<argument> inputs) const;

private:
  std::uint64_t session_;
  std::uint64_t number_;
};

}  // namespace troupe::detail
