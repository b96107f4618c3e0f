#include "parallel.hpp"

#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace troupe::graph::internal {
namespace {

thread_local bool is_serial = false;

}  // namespace

serial_scope::serial_scope(bool is_wanted) : was_serial_{std::exchange(is_serial, is_serial || is_wanted)} {}

serial_scope::~serial_scope() {
  is_serial = was_serial_;
}

void in_parallel(std::size_t count, std::size_t grain,
                 detail::function_ref<void(std::size_t, std::size_t)> visit) {
  if (count <= grain || is_serial) return visit(0, count);
  tbb::parallel_for(tbb::blocked_range<std::size_t>{0, count, grain},
                    [&](const auto& range) { visit(range.begin(), range.end()); });
}

void make_ahead(std::size_t count, detail::function_ref<void(std::size_t)> make,
                detail::function_ref<void(std::size_t)> use) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::atomic<bool>> is_made(count);
  std::vector<std::exception_ptr> failures(count);
  const auto make_next = [&] {
    const std::size_t own = next++;
    if (own >= count) return false;
    try {
      make(own);
    } catch (...) {
      failures[own] = std::current_exception();
    }
    is_made[own].store(true, std::memory_order_release);
    return true;
  };
  tbb::task_group helpers;
  for (int started = 1; started < tbb::this_task_arena::max_concurrency() && std::cmp_less(started, count);
       ++started) {
    helpers.run([&] {
      while (make_next()) {
      }
    });
  }
  helpers.run_and_wait([&] {
    for (std::size_t place = 0; place < count; ++place) {
      while (!is_made[place].load(std::memory_order_acquire)) {
        if (!make_next()) std::this_thread::yield();
      }
      if (failures[place]) std::rethrow_exception(failures[place]);
      use(place);
    }
  });
}

void run_in_order(std::size_t at_once, detail::function_ref<parallel_job()> next_job) {
  // Nothing may be thrown through the pipeline, which would leak the items that wait in it.
  std::exception_ptr failure;
  std::atomic<bool> is_ending = false;
  const auto throw_in_turn = [&]() -> ordered_step {
    is_ending = true;
    return [thrown = std::current_exception()] { std::rethrow_exception(thrown); };
  };
  const auto make = [&](tbb::flow_control& control) -> parallel_job {
    try {
      parallel_job job = is_ending ? nullptr : next_job();
      if (!job) control.stop();
      return job;
    } catch (...) {
      return [step = throw_in_turn()] { return step; };
    }
  };
  const auto work = [&](const parallel_job& job) {
    try {
      return job();
    } catch (...) {
      return throw_in_turn();
    }
  };
  const auto finish = [&](const ordered_step& step) {
    try {
      if (!failure) step();
    } catch (...) {
      failure = std::current_exception();
      is_ending = true;
    }
  };
  using enum tbb::filter_mode;
  tbb::parallel_pipeline(
      std::clamp<std::size_t>(at_once, 1, std::size_t{2} * tbb::this_task_arena::max_concurrency()),
      tbb::make_filter<void, parallel_job>(serial_in_order, make) &
          tbb::make_filter<parallel_job, ordered_step>(parallel, work) &
          tbb::make_filter<ordered_step, void>(serial_in_order, finish));
  if (failure) std::rethrow_exception(failure);
}

}  // namespace troupe::graph::internal
