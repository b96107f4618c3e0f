#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "troupe/tensor.hpp"

namespace troupe::graph {

/// The out-edges of N nodes, grouped by node. A node's edges are ordered by type, id and time.
struct neighbor_list {
  tensor<std::int64_t> ids{};
  tensor<float> weights{};
  tensor<std::int32_t> types{};
  tensor<std::uint64_t> counts{};  ///< `[N]`: the number of edges of each node.
  tensor<std::int64_t> created{};  ///< Empty unless the graph is temporal.
};

/// A row of `count` slots for each of N nodes. Unfilled slots come last, and hold the defaults.
struct neighbor_sample {
  tensor<std::int64_t> ids{};
  tensor<float> weights{};
  tensor<std::int32_t> types{};
  tensor<std::uint64_t> counts{};  ///< `[N]`: the filled slots of each row.
  tensor<std::int64_t> created{};  ///< Empty unless the graph is temporal.
};

struct node_sample {
  tensor<std::int64_t> ids{};
  tensor<std::int32_t> types{};
};

/// One sparse feature of N items.
struct sparse_values {
  tensor<std::int64_t> indices{};  ///< `[entries, 1 + dimensions]`: an item's position, then the coordinates.
  any_tensor values{};
  std::int64_t dimensions = 0;  ///< 0 if no item has the feature.
};

/// F features of any length, of N items.
struct string_values {
  /// The bytes of each of the N × F values.
  std::vector<std::string> strings() const;

  any_tensor values{};             ///< Item by item, then feature by feature.
  tensor<std::int64_t> lengths{};  ///< `[N, F]`, in elements.
};

struct subgraph {
  /// Edges as positions in `nodes`, in the order of their sources.
  struct hop {
    tensor<std::int64_t> sources{};
    tensor<std::int64_t> targets{};
    std::int64_t nodes = 0;  ///< How many had been reached after this hop.
    tensor<float>
        weights{};  ///< These three only with `edge_details`, and `types` also with fanouts by type.
    tensor<std::int32_t> types{};
    tensor<std::int64_t> created{};
    any_tensor features{};  ///< A row for each edge, if any were asked for.
  };

  tensor<std::int64_t> nodes{};  ///< Distinct, in the order reached, so the seeds come first.
  tensor<std::int64_t> seeds{};  ///< The position in `nodes` of each seed that was given.
  std::vector<hop> hops{};
  any_tensor features{};           ///< A row for each node, if any were asked for.
  tensor<std::int64_t> origins{};  ///< In a disjoint sample, the seed that each node was reached from.
};

}  // namespace troupe::graph
