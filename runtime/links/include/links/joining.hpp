#pragma once

#include "node/node.hpp"

namespace troupe::detail {

/// Sets `set_up_network` and `make_part`, so that the node can link to others.
cluster_config with_links(cluster_config config);

}  // namespace troupe::detail
