#pragma once

#include <deque>
#include <map>

#include "core/calls/caller.hpp"
#include "protocol/messages/runner.hpp"

namespace troupe::detail {

/// An execution plan in the process that prepared it. Only that process's `execution_queue` changes it.
struct prepared_plan {
  prepared_plan(plan_prepared unsent, object managed_by_runner);

  plan_prepared message;  ///< Its steps are moved out when the first run sends it.
  object kept;
  std::size_t inputs;

  std::size_t steps;
  std::vector<object_id> actors;   ///< Includes the plan's own id, so that its runs stay in order.
  std::uint64_t constant_bytes;    ///< Counts inline values only.
  std::uint64_t result_bytes = 0;  ///< The size of a recent run's inline results.
  std::optional<std::chrono::nanoseconds> first_deadline;
  std::uint64_t runs_finished = 0;
  bool is_sent = false;
  std::vector<group_id> output_groups;  ///< For each output, as if the program itself ran the plan.
};

struct execution_queue_tick {};

/// Keeps a process's backlog of DAG executions in that process, which bounds the node's memory. Executions
/// reach the runner in order, but one that shares no actor with the backlog may overtake it, since the
/// backlog may be waiting for that execution.
class execution_queue {
public:
  explicit execution_queue(object_table& objects) : objects_{objects}, tick_{objects.out(), 50ms} {}

  plan_execution start(const execution_plan_ptr& execution_plan, const call_origin& origin,
                       std::vector<argument> inputs);

  /// Drops the backlog. Call before the process's pending objects are failed.
  void abandon() { waiting_.clear(); }

  void on(endpoint from, const execution_queue_tick& message);

private:
  struct execution {
    execution_plan_ptr execution_plan;
    execution_started message;
    plan_execution results;
    deadline since = never;
    bool is_waiting = false;
  };
  using execution_ptr = std::shared_ptr<execution>;

  static std::uint64_t bytes_of(const execution& next);
  bool is_independent(const prepared_plan& execution_plan) const;
  void count_user(const prepared_plan& execution_plan, int change);
  void hold_back(execution next);
  /// Does nothing unless the execution is still in the backlog.
  void fail(const std::weak_ptr<execution>& held, const outcome& result);
  void send(const execution& next, bool is_in_order);
  void send_what_fits();

  object_table& objects_;
  ticker<execution_queue_tick> tick_;
  std::deque<execution_ptr> waiting_;
  std::multimap<deadline, std::weak_ptr<execution>> deadlines_;
  /// For each actor and plan, the number of executions that use it and are waiting or were sent in order.
  std::unordered_map<object_id, std::int64_t> users_;
  std::uint64_t bytes_in_order_ = 0;
  /// Counted separately, because an overtaking execution may wait for the result of an unsent one.
  std::uint64_t bytes_overtaking_ = 0;
};

}  // namespace troupe::detail
