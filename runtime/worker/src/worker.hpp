#pragma once

#include <condition_variable>

#include "core/compiled_dags/stage_table.hpp"
#include "protocol/messages/launch.hpp"
#include "session.hpp"
#include "state_saver.hpp"
#include "suspended_calls.hpp"

namespace troupe::detail {

/// Runs calls on the thread that called `init`. More threads join it only for an actor that takes several
/// calls at once, or when a slow call holds up other actors or the coroutines that could go on.
///
/// One idle thread listens for calls and the others are parked, so that a call wakes only one thread.
class worker final : private worker_role {
public:
  enum class home : bool { process, thread };

  worker(session& process, home runs_in);

  /// Returns only if the worker is a thread of the program.
  void serve(std::int64_t launched_ns);

  void on(endpoint from, const worker_killed& message);
  void on(endpoint from, const worker_retired& message);
  void on(endpoint from, const job_over& message);

private:
  class item_sender;
  class fused_stage_sender;
  class late_sender;

  /// Resumed tasks have no lease, so only one at a time may compute.
  bool can_resume() const { return suspended_.has_ready() && resumed_tasks_ <= blocked_threads_; }
  bool has_work() const { return callee_.can_start() || can_resume(); }
  void run_calls(event_loop::guard& held);
  void start_call(event_loop::guard& held, pid_t thread);
  void resume_call(event_loop::guard& held, pid_t thread);
  void await_call(event_loop::guard& held);
  bool announce_start(event_loop::guard& held, const served_call& call);
  struct call_leftovers {
    std::vector<value> batch_results{};
    postponed_work later{};
    returned_graph continuation{};
    std::unique_ptr<resumable_call> coroutine{};
    object awaited{};                   ///< By the coroutine.
    std::exception_ptr interruption{};  ///< Of the coroutine's last wait.
  };
  void finish_or_suspend(callee::running_call call, reply_message&& reply, call_leftovers& left);
  value advance_coroutine(served_call& call, call_leftovers& left);
  returned_graph* room_for_graph(const served_call& call, call_leftovers& left) const;
  reply_message run(served_call& call, call_leftovers& left);
  void hand_over(event_loop::guard& held, callee::running_call call, std::int64_t started_ns,
                 postponed_work later);
  reply_message reply_for_exception(served_call& call, std::int64_t started_ns);
  /// Exits without destructors: the globals are the program's to destroy, and other threads may still use
  /// them.
  [[noreturn]] static void exit_process(int status);
  /// Returns only if the request spares the worker.
  void exit_on(const exit_request& request, served_call& call);
  std::optional<std::size_t> open_recoverable_arguments(served_call& task);
  value invoke(served_call& call, call_leftovers& left);
  void add_thread();
  void retire(event_loop::guard& held);
  void clean_up(event_loop::guard& held);

  bool receive(const frame& in, const std::vector<object>& objects) override;
  void on_slow_call() override;
  void on_control_tick() override;
  void on_blocked(bool blocked) override;
  void end(int status) override;
  std::uint32_t depth() const override { return this_call ? this_call->header.depth + 1 : latest_depth_; }
  const callee& served() const override { return callee_; }

  session& session_;
  callee callee_;
  stage_table stages_{callee_, session_.client.calls, session_.job().program};
  state_saver saver_;
  suspended_calls suspended_;
  const home home_;
  std::uint32_t latest_depth_ = 1;                 ///< For the threads that users start.
  std::pair<object_id, function_id> announced_{};  ///< The last slow task that the scheduler was told of.
  std::size_t blocked_threads_ = 0;
  std::size_t postponed_calls_ = 0;  ///< Calls that are running but occupy no thread.
  std::size_t suspended_methods_ = 0;
  std::size_t resumed_tasks_ = 0;
  bool has_started_call_ = false;  ///< Since the last control tick.

  bool has_listener_ = false;
  bool is_adding_thread_ = false;
  int added_threads_ = 0;
  int parked_threads_ = 0;
  std::condition_variable unparked_;

  bool retired_ = false;
  bool job_over_ = false;
  bool has_ended_ = false;
};

}  // namespace troupe::detail
