#pragma once

#include <map>

#include "core/calls/callee.hpp"
#include "protocol/messages/compiled_dags.hpp"

namespace troupe::detail {

/// A worker's side of compiled DAGs. It gathers each stage's tokens and queues the stage's call in the
/// actor's mailbox, ordered by execution and then by step.
class stage_table {
public:
  stage_table(callee& served, object_table& objects, endpoint job)
      : callee_{served}, objects_{objects}, job_{job} {}

  /// Returns true if the frame needs no further handling.
  bool receive(const frame& in, const std::vector<object>& objects);

  void on(endpoint from, stages_wanted message);
  void on(endpoint from, const stages_removed& message);
  void on(endpoint from, const gone& message);

private:
  struct pending_inputs {
    std::vector<value> arguments;
    std::size_t missing = 0;
    bool is_timed = false;
    std::optional<outcome> failure{};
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
  };

  void accept(token arrived);
  void gather(installation& compiled_dag, const token& arrived);
  void advance(const object_id& id, installation& compiled_dag, actor_stages& at);
  void on_finished(token made, std::size_t index, const call_timing& timing);

  callee& callee_;
  object_table& objects_;
  endpoint job_;
  std::map<object_id, installation> installations_;
  /// Counts down, so that stage calls never collide with the caller's own serials, which count up from 0.
  std::uint64_t last_serial_ = UINT64_MAX;
  /// Tokens for this worker's own stages. They are queued because a failure can pass through any number.
  std::deque<token> arrivals_;
};

}  // namespace troupe::detail
