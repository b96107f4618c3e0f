#pragma once

#include <deque>
#include <map>

#include "calls/runner.hpp"

namespace troupe::detail {

/// A routine in the process that prepared it. Only that process's `execution_queue` changes it.
struct prepared_routine {
  prepared_routine(routine_prepared unsent, object kept_by_runner);

  routine_prepared message;  ///< It loses its steps when it is sent, which is with its first run.
  object kept;
  std::size_t inputs;
  std::size_t outputs;
  std::size_t steps;
  std::vector<object_id> actors;     ///< And its own id, so that its runs keep their order too.
  std::uint64_t constant_bytes = 0;  ///< Inline.
  std::uint64_t result_bytes;        ///< Inline, of one run: a guess until one has finished.
  std::uint64_t runs_finished = 0;
  bool is_sent = false;
};

/// Keeps a process's backlog of DAG executions in that process, so that its node holds a bounded number of
/// bytes for them. They reach the runner in order, except that one which shares no actor with those that wait
/// may overtake them, since it may be what they wait for.
class execution_queue {
public:
  explicit execution_queue(object_table& objects) : objects_{objects} {}

  routine_run start(const routine_ptr& routine, std::uint32_t depth, std::vector<argument> inputs);

private:
  struct execution {
    routine_ptr routine;
    routine_started message;
    routine_run results;
    deadline since;
  };

  static std::uint64_t bytes_of(const execution& next);
  bool is_independent(const prepared_routine& routine) const;
  void send(execution next, std::uint64_t& budget);
  void send_what_fits();
  execution take_oldest();

  object_table& objects_;
  std::deque<execution> waiting_;
  std::map<object_id, std::size_t> waiting_users_;  ///< How many of those use each actor and each routine.
  std::uint64_t bytes_in_order_ = 0;
  /// Counted apart, because one that overtook may wait for a result of one that has yet to be sent.
  std::uint64_t bytes_overtaking_ = 0;
};

}  // namespace troupe::detail
