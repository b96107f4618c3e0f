#include "parallel.hpp"

#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>

namespace troupe::graph::internal {

void in_parallel(std::size_t count, std::size_t grain,
                 detail::function_ref<void(std::size_t, std::size_t)> visit) {
  if (count <= grain) return visit(0, count);
  tbb::parallel_for(tbb::blocked_range<std::size_t>{0, count, grain},
                    [&](const auto& range) { visit(range.begin(), range.end()); });
}

void run_in_order(std::size_t at_once, detail::function_ref<parallel_job()> next_job) {
  const auto make = [&](tbb::flow_control& control) {
    parallel_job job = next_job();
    if (!job) control.stop();
    return job;
  };
  const auto work = [](const parallel_job& job) -> ordered_step {
    try {
      return job();
    } catch (...) {
      return [failure = std::current_exception()] { std::rethrow_exception(failure); };
    }
  };
  using enum tbb::filter_mode;
  tbb::parallel_pipeline(
      std::clamp<std::size_t>(at_once, 1, std::size_t{2} * tbb::this_task_arena::max_concurrency()),
      tbb::make_filter<void, parallel_job>(serial_in_order, make) &
          tbb::make_filter<parallel_job, ordered_step>(parallel, work) &
          tbb::make_filter<ordered_step, void>(serial_in_order, [](const ordered_step& step) { step(); }));
}

}  // namespace troupe::graph::internal
