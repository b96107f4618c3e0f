#pragma once

#include "protocol/messages/calls.hpp"
#include "troupe/deployment_options.hpp"

namespace troupe::detail {

/// Throws `input_error` for an option out of range. Brings `replicas` within the bounds of autoscaling.
deployment_options checked(deployment_options options);
deployment_options changed(deployment_options options, const scaling& changes);

replica_limits limits_in(const deployment_options& options);

inline bool autoscales(const deployment_options& options) {
  return options.max_replicas > 0;
}

}  // namespace troupe::detail
