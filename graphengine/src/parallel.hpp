#pragma once

#include <cstddef>
#include <functional>

#include "troupe/detail/function_ref.hpp"

namespace troupe::graph::internal {

/// Calls `visit(first, last)` for ranges that cover `[0, count)`, on several threads if there are many.
void in_parallel(std::size_t count, std::size_t grain,
                 detail::function_ref<void(std::size_t, std::size_t)> visit);

/// While this lives, `in_parallel` keeps to its thread. It is for one of many parts that run at once.
class serial_scope {
public:
  explicit serial_scope(bool is_wanted = true);
  serial_scope(serial_scope&&) = delete;
  ~serial_scope();

private:
  bool was_serial_;
};

using ordered_step = std::function<void()>;
using parallel_job = std::function<ordered_step()>;

/// Runs jobs on all cores until `next_job` gives none, and runs the steps that they return in job order.
/// Throws the first failure in that order. Up to `at_once` jobs exist at a time, but always at least one.
void run_in_order(std::size_t at_once, detail::function_ref<parallel_job()> next_job);

/// For each `i` below `count`, calls `make(i)` on any thread and then `use(i)` on this thread, in order.
/// Staying on one thread keeps the data of `use` in the cache.
void make_ahead(std::size_t count, detail::function_ref<void(std::size_t)> make,
                detail::function_ref<void(std::size_t)> use);

}  // namespace troupe::graph::internal
