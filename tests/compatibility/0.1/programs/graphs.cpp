#include <algorithm>
#include <fstream>

#include "parts.hpp"

namespace {

namespace graph = troupe::graph;

template <class T>
bool holds(const troupe::tensor<T>& found, const std::vector<T>& wanted) {
  return std::ranges::equal(found, wanted);
}

void use_sampling(const graph::client& g) {
  using graph::sampling;
  expect(g.sample_nodes(4, graph::all_types, {.strategy = sampling::without_replacement, .seed = 1})
             .ids.size() == 4);
  expect(g.sample_edges(2).size() == 6);
  expect(holds(g.sample_neighbors({0}, 0,
                                  {.count = 3,
                                   .strategy = sampling::top_k,
                                   .seed = 1,
                                   .timestamps = {},
                                   .default_node = -7,
                                   .default_weight = 0,
                                   .default_edge_type = -1,
                                   .alpha = 0.5,
                                   .eps = 0.01})
                   .ids,
               {2, 1, -7}));
  const graph::subgraph near = g.sample_subgraph({1}, {-1, -1},
                                                 {.strategy = sampling::uniform,
                                                  .seed = 1,
                                                  .edge_types = 0,
                                                  .timestamp = {},
                                                  .features = {{0, 1}},
                                                  .feature_type = troupe::dtype::float32,
                                                  .edge_details = true});
  expect(holds(near.nodes, {1, 2, 3}) && holds(near.features.as<float>(), {11, 12, 13}) &&
         near.hops[0].weights[0] == 1);
  expect(holds(g.random_walk({1}, 0, 3, {.p = 1, .q = 1, .seed = 1, .timestamps = {}, .default_node = -1}),
               {1, 2, 3, -1}));
  expect(holds(g.sample_negatives({0}, 1,
                                  {.node_types = 0,
                                   .strategy = sampling::uniform,
                                   .seed = 1,
                                   .edge_types = 0,
                                   .timestamps = {},
                                   .default_node = -1}),
               {3}));
}

}  // namespace

void use_graphs(const words&) {
  std::ofstream{"edges.csv"} << "0,1,1\n0,2,3\n1,2,1\n2,3,1\n";
  std::ofstream{"nodes.csv"} << "0,10\n1,11\n2,12\n3,13\n";
  const graph::summary made = graph::convert("edges.csv", "made",
                                             {.format = "plain",
                                              .shards = 2,
                                              .undirected = false,
                                              .memory_bytes = 1 << 30,
                                              .progress = false,
                                              .nodes = "nodes.csv",
                                              .node_features = {{0, "float32"}},
                                              .edge_features = {},
                                              .header = false,
                                              .edge_columns = {"source", "target", "weight"},
                                              .node_columns = {},
                                              .text_ids = false,
                                              .edgelist_options = ""});
  expect(made == graph::info("made", {.check = true}) && made.nodes == 4 && made.edges == 4 &&
         !made.temporal);

  const graph::client g = graph::load(
      "made", {.shards = 0, .timeout = 1min, .replicas = 1, .nodes = {}, .direct = false, .ship = false});
  expect(g.info() == made && g.shard_count() == 2 && g.replica_count() == 1 && g.node_count() == 4 &&
         g.edge_count(0) == 4);
  expect(holds(g.node_types({0, 9}), {0, -1}) && holds(g.neighbor_count({0, 3}), {2, 0}));
  expect(holds(g.neighbors({0}).ids, {1, 2}) && holds(g.node_features<float>({3}, {{0, 2}}), {13, 0}));
  expect(holds(g.edge_features<float>({{0, 1, 0}}, {{0, 1}}), {0}));
  expect(g.node_sparse_features({0}, {1}, troupe::dtype::float32).size() == 1);
  expect(g.node_string_features({0}, {1}).strings() == words{""});
  use_sampling(g);

  graph::serve("made", "made");
  expect(graph::find("made").node_count() == 4);
  graph::stop("made");
}
