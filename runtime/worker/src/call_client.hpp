#pragma once

#include "blob_client.hpp"
#include "callbacks.hpp"
#include "core/calls/executions.hpp"
#include "core/compiled_dags/compiled_dag_table.hpp"
#include "session_core.hpp"

namespace troupe::detail {

/// Starts and cancels a process's calls, execution plans and compiled DAGs. Safe on any thread.
class call_client {
public:
  call_client(session_core& core, queue_factory actor_queues, event_log* events)
      : calls{core.objects, actor_queues, events}, core_{core} {}

  object submit(call&& what, std::unique_ptr<item_slots> items = {});
  void allow_items(const object& done, std::span<const object> items);
  plan_execution run(const execution_plan_ptr& prepared, std::vector<argument> inputs);
  void cancel(const object& result, cancel_terms terms = {});
  /// A callback may destroy the session, so `owner` tells whether the session still exists.
  /// With a `loader`, this is `when_loaded`.
  void when_ready(const object& wanted, std::function<void()> callback, std::weak_ptr<void> owner,
                  blob_client* loader = nullptr);
  void stop() { callbacks_.stop(); }

  // The rest is used under the lock.

  void abandon(const failure& cause);
  bool is_idle() const { return calls.is_idle() && compiled_dags.is_idle() && callbacks_due_ == 0; }

  caller calls;
  compiled_dag_table compiled_dags{calls};
  detail::executions executions{calls};

private:
  /// Arranges for `result` to be cancelled together with the call that this thread runs.
  void adopt(const object& result);

  session_core& core_;
  callback_thread callbacks_;
  std::size_t callbacks_due_ = 0;
  std::uint32_t submissions_ = 0;
};

}  // namespace troupe::detail
