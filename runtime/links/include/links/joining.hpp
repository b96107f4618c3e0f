#pragma once

#include "node/node.hpp"

namespace troupe::detail {

/// Fills in how the node links to others.
cluster_config with_links(cluster_config config);

}  // namespace troupe::detail
