#pragma once

#include "admin/head_client.hpp"

namespace troupe::detail::observing {

struct cluster_demand {
  /// What waits for room, and could run on a new node.
  std::vector<demand> unmet;
  /// The nodes on which nothing is reserved, and no job has its program or its manager.
  std::vector<node_id> idle;
};

cluster_demand demand_in(head_client& head);
void print_demand(head_client& head, bool json);

}  // namespace troupe::detail::observing
