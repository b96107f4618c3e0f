#pragma once

#include "plans/plan.hpp"

namespace troupe::detail::datasets {

/// A run holds its pools to its end. Throws `unschedulable_error` if they could never all start, or would
/// leave nothing for its tasks.
void require_room_for_pools(const dag::graph& plan);

}  // namespace troupe::detail::datasets
