#pragma once

#include <cstddef>
#include <functional>

#include "troupe/detail/function_ref.hpp"

namespace troupe::graph::internal {

/// Calls `visit(first, last)` for ranges that cover `[0, count)`, on several threads if there are many.
void in_parallel(std::size_t count, std::size_t grain,
                 detail::function_ref<void(std::size_t, std::size_t)> visit);

using ordered_step = std::function<void()>;
using parallel_job = std::function<ordered_step()>;

/// Runs jobs on all cores until `next_job` gives none, and the steps that they return in the jobs' order. Of
/// several failures, the first in that order is thrown. At most `at_once` jobs exist, but at least one.
void run_in_order(std::size_t at_once, detail::function_ref<parallel_job()> next_job);

/// Calls `make(i)` for each `i` below `count` on any thread, and after each `use(i)`, in order and on this
/// thread, whose cache so keeps what that works on.
void make_ahead(std::size_t count, detail::function_ref<void(std::size_t)> make,
                detail::function_ref<void(std::size_t)> use);

}  // namespace troupe::graph::internal
