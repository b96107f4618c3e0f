#pragma once

// Reads stored layers as records again, to merge them or to compare new records with them.

#include "convert/record.hpp"
#include "format/bucket.hpp"

namespace troupe::graph::internal {

/// A record's features last only during its visit. `age` counts the newer layers.
void for_each_node(const bucket& layer, std::size_t age, detail::function_ref<void(const record&)> visit);
void for_each_edge(const bucket& layer, detail::function_ref<void(const record&)> visit);

struct edge_rank {
  std::uint32_t before = 0;  ///< The stored edges of its source and type that do not come after it.
  bool is_repeat = false;
};

edge_rank rank_among(const bucket& newest, const record& edge);

/// Empty if the node lacks the feature.
std::string_view stored_feature(const bucket& newest, std::int64_t node, std::int32_t feature);

}  // namespace troupe::graph::internal
