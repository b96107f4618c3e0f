#pragma once

#include <optional>
#include <span>

#include "base/ids.hpp"
#include "base/resources.hpp"
#include "protocol/messages/scheduling.hpp"
#include "troupe/placement.hpp"

namespace troupe::detail {

/// For each bundle, the index of its room; none if they do not all fit. Earlier rooms are preferred.
std::optional<std::vector<std::size_t>> plan_group(std::span<const resource_set> bundles, placement strategy,
                                                   std::vector<resource_set> rooms);

}  // namespace troupe::detail
