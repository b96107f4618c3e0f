// Pipelines whose windows are drawn from a graph as they are needed: ten of nodes, and ten of edges.

#include <iostream>
#include <set>
#include <troupe/data.hpp>
#include <troupe/graph.hpp>

namespace data = troupe::data;
namespace graph = troupe::graph;

data::batch of_nodes(const data::batch& rows, const graph::client& g) {
  const auto ids = rows.column<std::int64_t>("data");
  return {{"features", g.node_features<float>(ids, {{0, 50}})},
          {"labels", g.node_features<float>(ids, {{1, 1}})}};
}

// Cora's edges have no features, so these are zeros.
data::batch of_edges(const data::batch& rows, const graph::client& g) {
  const auto edges = rows.column<std::int64_t>("data");
  return {{"features", g.edge_features<float>(edges, {{0, 2}})},
          {"labels", g.edge_features<float>(edges, {{1, 1}})}};
}

void describe(const char* what, const data::pipeline& pipe) {
  int batches = 0;
  std::multiset<float> labels;
  for (const data::batch& rows : pipe.iter_batches()) {
    ++batches;
    for (const float label : rows.column<float>("labels")) labels.insert(label);
  }
  std::cout << pipe << '\n'
            << what << ": " << batches << " batches, " << labels.size() << " rows, "
            << std::set(labels.begin(), labels.end()).size() << " different labels\n";
}

int main(int argc, char** argv) try {
  const auto cluster = troupe::init(argc, argv);
  if (argc != 2) throw troupe::input_error{"usage: cora_samples GRAPH_FOLDER"};
  const graph::client g = graph::load(argv[1], {.shards = 2});

  const auto nodes = [&] {
    return data::from_tensor(g.sample_nodes(140, 0, {graph::sampling::weighted}).ids);
  };
  describe("nodes", data::from_iterable(std::vector(10, nodes)).map_batches<of_nodes>(g));

  const auto edges = [&] { return data::from_tensor(g.sample_edges(140, 0, {graph::sampling::weighted})); };
  describe("edges", data::from_iterable(std::vector(10, edges)).map_batches<of_edges>(g));
} catch (const troupe::error& failure) {
  std::cerr << "cora_samples: " << failure.what() << '\n';
  return 1;
}
