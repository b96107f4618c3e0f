#pragma once

#include <optional>
#include <span>

#include "base/ids.hpp"
#include "base/resources.hpp"
#include "protocol/messages/scheduling.hpp"
#include "troupe/placement.hpp"

namespace troupe::detail {

/// Returns each bundle's index in `rooms` (free resources; earlier preferred), or nothing if they do not fit.
/// `loads` says how many other bundles of the group each room has already.
std::optional<std::vector<std::size_t>> plan_group(std::span<const resource_set> bundles, placement strategy,
                                                   std::vector<resource_set> rooms,
                                                   std::vector<int> loads = {});

}  // namespace troupe::detail
