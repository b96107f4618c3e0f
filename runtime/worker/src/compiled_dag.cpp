#include "troupe/detail/compiled_dag.hpp"

#include "session.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail {

compiled_dag::compiled_dag(execution_plan steps, std::vector<std::vector<std::string>> stage_names,
                           int max_in_flight, const compiled_dag* replaced)
    : session_{session_id()} {
  const auto active = current_session();
  active->require_own(steps);
  const event_loop::guard held = active->enter();
  const bool has_predecessor = replaced && replaced->session_ == session_;
  number_ = active->client.compiled_dags.add(
      {std::move(steps), std::move(stage_names), static_cast<std::size_t>(max_in_flight), active->origin(),
       has_predecessor ? active->client.compiled_dags.at(replaced->number_).unfinished()
                       : std::vector<object>{}});
}

compiled_dag::~compiled_dag() {
  const auto active = current_session_if_any();
  if (!active || active->self().packed() != session_) return;
  const event_loop::guard held = active->threads.lock();
  active->client.compiled_dags.close(number_);
  active->threads.touch();
}

plan_execution compiled_dag::run(std::vector<argument> inputs) const {
  const auto active = current_session();
  active->require_own(inputs);
  for (;;) {
    plan_execution started;
    const object oldest = active->with_objects([&](object_table&) {
      compiled_dag_driver& source = active->client.compiled_dags.at(number_);
      object in_the_way = source.room();
      if (!in_the_way) started = source.run(std::move(inputs));
      return in_the_way;
    });
    if (!oldest) return started;
    active->waits.await(oldest, never);
  }
}

}  // namespace troupe::detail
