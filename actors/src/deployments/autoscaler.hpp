#pragma once

#include <optional>

#include "base/time.hpp"
#include "troupe/deployment_options.hpp"

namespace troupe::detail {

/// Turns a deployment's load into a number of replicas. The number moves only as far as every sample during
/// the delay has asked for, so a load that swings faster than the delay changes nothing.
class autoscaler {
public:
  struct sample {
    double load = 0;
    bool has_refusals = false;  ///< A short queue hides how high the load is.
  };

  int next(const deployment_options& options, int replicas, const sample& seen, deadline now);

private:
  struct trend {
    bool is_upward;
    deadline since;
    int mildest;
  };

  std::optional<trend> trend_;
};

}  // namespace troupe::detail
