#pragma once

#include "core/calls/extension.hpp"

namespace troupe::detail {

/// Actors, deployments and applications.
extension actor_extension();

}  // namespace troupe::detail
