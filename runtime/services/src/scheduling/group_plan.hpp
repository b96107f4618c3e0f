#pragma once

#include <optional>
#include <span>

#include "base/ids.hpp"
#include "base/resources.hpp"
#include "protocol/messages/scheduling.hpp"
#include "troupe/placement.hpp"

namespace troupe::detail {

/// Returns each bundle's index in `rooms` (free resources; earlier preferred), or nothing if they do not fit.
std::optional<std::vector<std::size_t>> plan_group(std::span<const resource_set> bundles, placement strategy,
                                                   std::vector<resource_set> rooms);

}  // namespace troupe::detail
