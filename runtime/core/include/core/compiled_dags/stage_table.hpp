#pragma once

#include <map>

#include "core/calls/callee.hpp"
#include "protocol/messages/compiled_dags.hpp"

namespace troupe::detail {

/// A worker's side of compiled DAGs. It gathers each stage's tokens and queues the stage's call in the
/// actor's mailbox, ordered by execution and then by step.
class stage_table {
public:
  stage_table(callee& served, caller& calls, endpoint job)
      : callee_{served}, objects_{calls.objects()}, events_{calls.events()}, job_{job} {}

  /// Returns true if the frame needs no further handling.
  bool receive(const frame& in, const std::vector<object>& objects);

  void on(endpoint from, stages_wanted message);
  void on(endpoint from, const stages_removed& message);
  void on(endpoint from, const stages_stopped& message);
  void on(endpoint from, const executions_finished& message);
  void on(endpoint from, const gone& message);

private:
  struct pending_inputs {
    std::vector<value> arguments;
    std::size_t missing = 0;
    bool is_timed = false;
    std::optional<outcome> failure{};
    std::uint32_t last_slot = 0;  ///< Of the token that came last.
    std::int64_t ready_ns = 0;
  };

  struct actor_stages {
    std::vector<std::size_t> stages;
    std::uint64_t turn = 0;
  };

  struct input_route {
    std::size_t stage;
    std::optional<std::uint32_t> position;
  };

  struct installation {
    stages_wanted plan;
    std::multimap<std::uint32_t, input_route> input_routes{};  ///< By slot.
    std::map<object_id, actor_stages> actors{};
    std::map<std::pair<std::uint64_t, std::size_t>, pending_inputs> pending{};  ///< By execution and stage.
    std::vector<group_id> groups{};  ///< By stage. Empty unless the calls are recorded.
    /// Of unfinished executions, so that the death of another worker repeats none of this one's calls.
    std::deque<token> tokens{};
    std::uint64_t finished_below = 0;
    std::size_t admitted = 0;
    std::optional<stages_stopped> stopped{};

    void forget_below(std::uint64_t execution);
  };

  /// One call of a stage.
  struct stage_call {
    token made;
    std::size_t index = 0;
    call_event run{};
    int retries_left = 0;
    std::vector<value> arguments{};  ///< Kept only for a retry.
  };

  void accept(token arrived);
  void gather(installation& compiled_dag, const token& arrived);
  void advance(const object_id& id, installation& compiled_dag, actor_stages& at);
  void admit(installation& compiled_dag, stage_call call, std::vector<value> arguments);
  void on_reply(stage_call call, reply_message& reply, std::vector<fused_stage>& fused_stages);
  void report_if_stopped(const object_id& id);
  /// `run` lacks what `installation` knows.
  void on_finished(token made, std::size_t index, const call_timing& timing, call_event run);
  void record(const installation& compiled_dag, const stage& finished, const token& made, call_event run);
  /// None unless the point is a stage's call that is not queued or running.
  std::optional<cause> cause_at(const wait_point& point) const;
  cause cause_of(const installation& compiled_dag, std::uint64_t execution, std::size_t index) const;

  callee& callee_;
  object_table& objects_;
  event_log* events_;
  endpoint job_;
  std::map<object_id, installation> installations_;
  std::vector<call_link> links_;  ///< Kept only to reuse its memory.
  /// Tokens for this worker's own stages. They are queued because a failure can pass through any number.
  std::deque<token> arrivals_;
};

}  // namespace troupe::detail
