#pragma once

#include <cstddef>

#include "binding/work.hpp"
#include "execution/folding.hpp"
#include "troupe/detail/serving.hpp"

namespace troupe::detail::dag {

/// Starts each bound actor once, however many graphs are lowered with it.
class actor_starter {
public:
  /// An isolated actor is a private copy of the shared actor, and belongs to `job` if that is set.
  explicit actor_starter(sharing state, object job = {}, std::string application = {})
      : state_{state}, job_{std::move(job)}, application_{std::move(application)} {}

  sharing state() const { return state_; }
  object start(const std::shared_ptr<lazy_actor>& actor, function_ref<std::vector<argument>()> arguments);

private:
  sharing state_;
  object job_;
  std::string application_;
  std::map<std::shared_ptr<lazy_actor>, object> duplicates_;
};

struct lowered {
  /// Has a step for each vertex that is a call, in their order.
  execution_plan steps{};
  std::vector<std::vector<std::string>> step_names{};  ///< A fused step has a name for each part.
  /// The result of each output that all executions share, such as a constant. Null for the other outputs.
  std::vector<object> fixed_outputs{};
  std::vector<object> folded{};      ///< The results of the folded constants, perhaps pending.
  std::vector<route_part> actors{};  ///< Each is named after its vertex.
};

/// Starts the graph's actors and folded calls, and moves its large constants to the store.
lowered lower(const graph& dag, std::size_t input_count, actor_starter& actors, bool uses_cache);

/// Fills the nulls in `fixed` with the results that a run of the execution plan computed.
std::vector<object> all_outputs(const std::vector<object>& fixed, std::vector<object> computed);

}  // namespace troupe::detail::dag
