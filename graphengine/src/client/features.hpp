#pragma once

#include "client/router.hpp"

namespace troupe::graph::internal {

any_tensor dense_node_features(const router& routes, const node_ids& nodes,
                               const std::vector<feature>& features, dtype type, const timestamps& times);

}  // namespace troupe::graph::internal
