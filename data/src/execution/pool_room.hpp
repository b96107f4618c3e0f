#pragma once

#include "plans/plan.hpp"

namespace troupe::detail::datasets {

/// What the cluster has left for pools to grow into, beside their least sizes and one task.
class pool_room {
public:
  /// Throws `unschedulable_error` if the pools could never all start, or would leave nothing for the tasks.
  explicit pool_room(const dag::graph& plan);

  /// Takes room for that many actors, or gives it back if it is negative. Says whether there was enough.
  bool reserve(const demand& each, int actors);

private:
  std::map<std::string, double> spare_;
};

}  // namespace troupe::detail::datasets
