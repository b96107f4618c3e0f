#pragma once

#include "plans/plan.hpp"

namespace troupe::detail::datasets {

/// The cluster resources that actor pools may grow into, after their minimum sizes and one task.
class pool_room {
public:
  /// Throws `unschedulable_error` if the pools could never all start, or would leave nothing for the tasks.
  explicit pool_room(const dag::graph& plan);

  /// Reserves resources for `actors`, or releases them if negative. Returns false if there are too few.
  bool reserve(const demand& each, int actors);

private:
  std::map<std::string, double> spare_;
};

}  // namespace troupe::detail::datasets
