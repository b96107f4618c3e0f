#include "execution/prepared_graph.hpp"

#include <algorithm>
#include <utility>

#include "execution/lowering.hpp"
#include "passes/settings.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail::dag {

prepared_graph::prepared_graph(const history& stages, std::size_t input_count, int max_in_flight,
                               const prepared_graph* replaced)
    : session_{session_id()}, recorder_{stages} {
  actor_starter actors{sharing::shared};
  lowered made = lower(*stages.last(), input_count, actors, uses_cache(stages));
  fixed_outputs_ = std::move(made.fixed_outputs);
  unfinished_folds_ = std::move(made.folded);
  if (stages.compiled) {
    compiled_dag_.emplace(std::move(made.steps), std::move(made.step_names), max_in_flight,
                          replaced && replaced->compiled_dag_ ? &*replaced->compiled_dag_ : nullptr);
  } else {
    plan_ = prepare(std::move(made.steps), recorder_.run_key());
  }
}

bool prepared_graph::is_stale() {
  std::erase_if(unfinished_folds_, has_value);
  return session_ != session_id() || std::ranges::any_of(unfinished_folds_, has_failed);
}

plan_execution prepared_graph::run(std::vector<argument> inputs) const {
  plan_execution started =
      compiled_dag_ ? compiled_dag_->run(std::move(inputs)) : detail::run(plan_, std::move(inputs));
  if (started.timings) recorder_.record_timings(started.timings);
  started.outputs = all_outputs(fixed_outputs_, std::move(started.outputs));
  return started;
}

}  // namespace troupe::detail::dag
