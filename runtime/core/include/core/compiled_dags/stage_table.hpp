#pragma once

#include <map>

#include "core/calls/callee.hpp"
#include "protocol/messages/compiled_dags.hpp"

namespace troupe::detail {

/// A worker's side of flows. It gathers each stage's tokens, and puts its calls in their actor's mailbox:
/// those of one execution in the order of the steps, and execution after execution.
class stage_table {
public:
  stage_table(callee& served, object_table& objects, endpoint job)
      : callee_{served}, objects_{objects}, job_{job} {}

  /// Says whether that was all there is to do with the frame.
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

  /// The stages of one actor, and which is next.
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
  /// A call is known by its caller and its serial. The caller's own serials count up from 0.
  std::uint64_t last_serial_ = UINT64_MAX;
  /// Tokens for this worker's own stages. A failure can pass through any number of them, so that runs off a
  /// queue.
  std::deque<token> arrivals_;
};

}  // namespace troupe::detail
