#pragma once

#include "client/router.hpp"
#include "troupe/graph/results.hpp"

namespace troupe::graph::internal {

/// The best nodes around each source by approximate personalised PageRank, with their scores as weights.
neighbor_sample best_by_page_rank(const router& routes, const items& sources, const type_filter& types,
                                  const neighbor_options& options);

}  // namespace troupe::graph::internal
