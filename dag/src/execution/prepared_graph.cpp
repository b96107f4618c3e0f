#include "execution/prepared_graph.hpp"

#include <utility>

#include "execution/lowering.hpp"
#include "troupe/detail/encoding.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail::dag {

prepared_graph::prepared_graph(const graph& dag, std::size_t input_count)
    : session_{session_id()}, recorder_{dag} {
  auto [steps, root_actor] = lower(dag, input_count);
  routine_ = prepare(std::move(steps));
  if (root_actor) root_handle_ = put_value(encode(actor_object{root_actor}));
}

bool prepared_graph::stale() const {
  return session_ != session_id();
}

object prepared_graph::run(std::vector<argument> inputs) const {
  routine_run started = detail::run(routine_, std::move(inputs));
  recorder_.record_timings(std::move(started.timings));
  return root_handle_ ? root_handle_ : started.outputs.front();
}

}  // namespace troupe::detail::dag
