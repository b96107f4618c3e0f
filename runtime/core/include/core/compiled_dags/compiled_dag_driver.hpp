#pragma once

#include <map>

#include "core/calls/caller.hpp"
#include "protocol/messages/compiled_dags.hpp"

namespace troupe::detail {

/// The caller's side of one compiled DAG. It installs the stages on the actors' workers, then only sends
/// inputs and takes outputs.
class compiled_dag_driver {
public:
  struct definition {
    execution_plan steps;
    std::vector<std::vector<std::string>> stage_names;
    std::size_t max_in_flight = 1;
    call_origin origin;
    std::vector<object> earlier;  ///< Completions of the executions that must finish before this DAG's.
  };

  /// `numbers` is the counter of installation numbers that all compiled DAGs of a process share.
  compiled_dag_driver(caller& calls, std::uint64_t& numbers, definition what);

  /// Null if there is room for another execution, and otherwise what to wait for.
  object room();
  /// The completion objects of the executions that count against `max_in_flight`, oldest first.
  std::vector<object> unfinished() const;
  plan_execution run(std::vector<argument> inputs);
  bool is_idle() const { return executions_.empty(); }
  /// Fails the executions under way, and removes the stages.
  void reset(const failure& cause);
  std::uint64_t installation() const { return *installation_; }

  /// None unless the object is an output of one of its executions.
  std::optional<cause> cause_of(const object_id& output) const;
  /// For an output that has a `cause_of`. None if it may be making progress.
  std::optional<blockage> blockage_of(const object_id& output) const;
  /// Lets the workers drop the tokens of finished executions, in case no further execution tells them.
  void tell_finished();

  void on(const token& arrived);
  void on(const stage_failed& message);
  void on(stage_timed message);
  void on_gone(endpoint worker, const gone& death);

private:
  struct execution {
    std::vector<argument> inputs;
    std::vector<object> outputs;
    object finished;
    std::size_t missing = 0;  ///< Tokens and timings that have yet to arrive.
    object timings{};
    std::vector<call_timing> timed{};
    std::set<std::uint32_t> doomed{};          ///< The slots that are known to fail.
    std::map<std::uint32_t, outcome> known{};  ///< By step.
    bool has_begun = false;
  };

  stage_ids ids() const;
  std::vector<stage_source> sources_of(const step& reader) const;
  void locate();
  void install();
  void use_plain_calls();
  void begin(std::uint64_t number, execution& next);
  void record(event_log& events, std::uint64_t number, const execution& begun) const;
  void count(std::uint64_t number);
  std::uint64_t finished_below() const;

  // Defined in compiled_dag_recovery.cpp.
  void resume(endpoint worker, const gone& death, const std::map<endpoint, object>& answers);
  /// Submits the steps as plain calls, except those for which `settled` gives a result.
  void run_plainly(std::uint64_t number, execution& rest, function_ref<object(std::uint32_t, call&)> settled);
  void uninstall();
  /// Installs the stages again for the executions that have not begun.
  void start_anew();

  /// Runs `then` once all `objects` have a value or an error, unless the DAG is reset first.
  void after(const std::vector<object>& objects, std::function<void()> then);
  void listen(const object& wanted, std::function<void(const outcome&)> callback);
  failure failure_at(std::size_t step, failure cause) const;
  std::size_t step_of(std::uint32_t slot) const { return slot - what_.steps.inputs; }

  caller& calls_;
  object_table& objects_;
  std::uint64_t& numbers_;
  definition what_;
  std::vector<group_id> groups_;  ///< By step.
  // By step, once installed.
  std::vector<endpoint> workers_;
  std::vector<std::vector<stage_source>> sources_;
  std::multimap<std::uint32_t, std::size_t> outputs_by_slot_;
  std::multimap<std::uint32_t, std::uint32_t> reading_slots_;  ///< By the slot that they read.
  std::set<std::uint32_t> last_slots_;  ///< Output steps, and steps that nothing reads. Both report here.

  /// A DAG with a durable actor is `plain`: a caller's submit queue is what makes each call take effect once.
  enum class phase : std::uint8_t { absent, installing, running, stopping, plain } phase_ = phase::absent;
  /// Replaced at each reset. Callbacks keep a weak pointer, so those of an earlier installation do nothing.
  std::shared_ptr<std::uint64_t> installation_;
  std::map<object_id, object> locations_;                      ///< By actor: its worker, perhaps pending.
  std::map<std::uint32_t, std::set<endpoint>> input_readers_;  ///< By slot.
  std::map<endpoint, std::size_t> first_steps_;                ///< By worker.
  std::map<std::uint64_t, execution> executions_;
  std::uint64_t next_execution_ = 0;
  std::uint64_t told_finished_below_ = 0;
  std::map<object_id, std::weak_ptr<future_state>> plain_outputs_;  ///< The result that each waits for.
  deadline next_timed_{};
};

}  // namespace troupe::detail
