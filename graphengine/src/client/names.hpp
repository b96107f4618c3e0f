#pragma once

// Turns the names in a query into numbers. Each throws `input_error` for a name that the graph lacks.

#include "kernels/query.hpp"

namespace troupe::graph::internal {

type_filter node_filter(const summary& graph, const type_set& types);
type_filter edge_filter(const summary& graph, const type_set& types);

inline bool admits(const type_filter& types, std::int64_t type) {
  return !types || std::binary_search(types->begin(), types->end(), type);
}

/// `side` is `node` or `edge`. Also throws if a feature cannot be read as that type.
dense_query dense_query_for(const std::vector<feature_info>& stored, std::string_view side,
                            const std::vector<feature>& features, dtype type);

/// Throws if no stored form of the feature can be read this way. Otherwise the kernels check each item.
void check_readable(const std::vector<feature_info>& stored, std::string_view side, std::int64_t id,
                    feature_kind kind, dtype type);

}  // namespace troupe::graph::internal
