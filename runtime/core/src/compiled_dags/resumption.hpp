#pragma once

#include <set>

#include "protocol/messages/compiled_dags.hpp"

namespace troupe::detail {

/// An actor's answer to `locate_function`: its worker, and how many calls it runs at once.
using actor_location = std::pair<endpoint, std::uint32_t>;

enum class step_fate : std::uint8_t {
  finished,
  unstarted,
  in_doubt,  ///< It may have started on a dead worker, or its result is needed and has died with that.
};

/// Works out how far a compiled DAG's executions had come when workers died, from the tokens of the others.
class resumption {
public:
  /// `workers` has one for each step. `is_exact` says that all the tokens that the dead sent are known.
  resumption(const execution_plan& plan, std::span<const endpoint> workers, std::set<endpoint> dead,
             bool is_exact);

  /// Such an actor may have started a call before its earlier ones had ended.
  void note_concurrent(const object_id& actor) { concurrent_.insert(actor); }

  /// Call for each execution in order. `known` has the results that were found, by step.
  std::vector<step_fate> fates_in(const std::map<std::uint32_t, outcome>& known);

private:
  const execution_plan& plan_;
  std::span<const endpoint> workers_;
  std::set<endpoint> dead_;
  bool is_exact_;
  std::vector<bool> is_seen_;  ///< By step: its token goes to a process that lives.
  std::set<object_id> concurrent_;
  std::set<object_id> stopped_;  ///< The actors that cannot have got past a step that was looked at.
};

}  // namespace troupe::detail
