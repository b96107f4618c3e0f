#pragma once

// For an interpreter that runs a worker's calls.

#include <string>

#include "base/ids.hpp"

namespace troupe::detail {

struct call_facts {
  std::string worker{};
  std::string call{};  ///< Empty on a thread that runs no call, as is `function`.
  std::string function{};
  object_id actor{};  ///< On such a thread, the actor that its worker has last started.
};

call_facts facts_of_own_call();

/// Has this signal sent to the thread of a task that is cancelled with `stopping::by_signal`.
void interrupt_tasks_with(int signal);

/// Whether this thread runs a task that has been cancelled. If so, that gets longer to end by itself.
bool begin_winding_up();

}  // namespace troupe::detail
