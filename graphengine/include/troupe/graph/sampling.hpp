#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "troupe/graph/arguments.hpp"

namespace troupe::graph {

/// Only the first three apply to nodes and edges as well as neighbours. Weighted draws never pick weight 0.
enum class sampling : std::uint8_t {
  weighted,                      ///< With replacement, in proportion to weight.
  uniform,                       ///< With replacement.
  without_replacement,           ///< Uniform, and distinct.
  weighted_without_replacement,  ///< Each draw in proportion to the weights that are left.
  top_k,                         ///< The heaviest, first.
  last_n,                        ///< The most recently created, first.
  ppr,                           ///< The nodes of highest personalised PageRank, lowest first.
};

/// A seed gives the same answer on any number of shards, replicas and threads. Unseeded calls draw afresh.
using sampling_seed = std::optional<number<std::uint64_t>>;

struct sample_options {
  sampling strategy = sampling::weighted;
  sampling_seed seed{};
};

struct neighbor_options {
  number<std::int64_t> count = 10;
  sampling strategy = sampling::weighted;
  sampling_seed seed{};
  graph::timestamps timestamps{};
  number<std::int64_t> default_node = -1;
  number<double> default_weight = 0;
  number<std::int32_t> default_edge_type = -1;
  /// For `ppr`: the restart probability, and the residual per edge below which a node is not expanded.
  number<double> alpha = 0.5;
  number<double> eps = 0.0001;
};

struct subgraph_options {
  /// Any strategy but `ppr`.
  sampling strategy = sampling::without_replacement;
  sampling_seed seed{};
  type_set edge_types = all_types;
  std::optional<number<std::int64_t>> timestamp{};
  /// Dense features to read for every node reached.
  std::vector<feature> features{};
  dtype feature_type = dtype::float32;
  /// Gives the edges' weights, types and creation times too.
  bool edge_details = false;
  /// A time for each seed, at which its whole neighbourhood is seen. This makes the sample `disjoint`.
  graph::timestamps seed_times{};
  /// Gives each seed nodes of its own, even where another seed has reached the same.
  bool disjoint = false;
  /// Each hop starts only from the nodes that the one before has reached first, as in PyG.
  bool only_new_nodes = false;
  /// Edges that the sample is drawn without, such as those to be predicted. Their repeats are left out too.
  edge_ids excluded_edges{};
  /// Dense features to read for every edge taken.
  std::vector<feature> edge_features{};
  dtype edge_feature_type = dtype::float32;
};

struct walk_options {
  /// As in node2vec, the weight of a step back is divided by `p`, and that of a step further away by `q`.
  number<double> p = 1;
  number<double> q = 1;
  sampling_seed seed{};
  graph::timestamps timestamps{};
  number<std::int64_t> default_node = -1;
};

struct negative_options {
  /// The node types to draw from. `strategy` is `uniform` or `weighted`.
  type_set node_types = all_types;
  sampling strategy = sampling::uniform;
  sampling_seed seed{};
  /// The edges that rule a node out.
  type_set edge_types = all_types;
  graph::timestamps timestamps{};
  number<std::int64_t> default_node = -1;
};

}  // namespace troupe::graph
