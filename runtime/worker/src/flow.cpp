#include "troupe/detail/flow.hpp"

#include "session.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail {

flow::flow(routine steps, std::vector<std::vector<std::string>> stage_names, int max_in_flight,
           const flow* replaced)
    : session_{session_id()} {
  const auto active = current_session();
  active->require_own(steps);
  const pump::guard held = active->enter();
  const bool has_predecessor = replaced && replaced->session_ == session_;
  number_ = active->client.flows.add(
      {std::move(steps),
       std::move(stage_names),
       static_cast<std::size_t>(max_in_flight),
       {active->self(), active->job(), active->depth()},
       has_predecessor ? active->client.flows.at(replaced->number_).unfinished() : std::vector<object>{}});
}

flow::~flow() {
  const auto active = current_session_if_any();
  if (!active || active->self().packed() != session_) return;
  const pump::guard held = active->threads.lock();
  active->client.flows.close(number_);
  active->threads.touch();
}

routine_run flow::run(std::vector<argument> inputs) const {
  const auto active = current_session();
  active->require_own(inputs);
  for (;;) {
    routine_run started;
    const object oldest = active->with_objects([&](object_table&) {
      flow_source& source = active->client.flows.at(number_);
      object in_the_way = source.room();
      if (!in_the_way) started = source.run(std::move(inputs));
      return in_the_way;
    });
    if (!oldest) return started;
    active->waits.await(oldest, never);
  }
}

}  // namespace troupe::detail
