// Reads node ids from a text file and takes one batch of their features. Only the first few windows run.

#include <iostream>
#include <string>
#include <troupe/data.hpp>
#include <troupe/graph.hpp>

namespace data = troupe::data;

data::batch fetch(const data::batch& rows, const troupe::graph::client& g) {
  auto ids = rows.column<std::string>("text");
  return {{"features", g.node_features<float>(ids, {{0, 50}})},
          {"labels", g.node_features<float>(ids, {{1, 1}})}};
}

int main(int argc, char** argv) try {
  auto cluster = troupe::init(argc, argv);
  if (argc != 3) {
    std::cerr << "usage: cora_train_nodes GRAPH_FOLDER NODES_FILE\n";
    return 2;
  }
  auto g = troupe::graph::load(argv[1], {.shards = 2});

  auto nodes = data::read_text(argv[2]);
  auto pipe = nodes.repartition(70).window({.blocks = 2}).map_batches<fetch>(g);
  std::cout << nodes.count() << " rows\n" << pipe << '\n';

  for (const data::batch& first : pipe.iter_batches({.batch_size = 2})) {
    std::cout << first << "\nlabels";
    for (const float label : first.column<float>("labels")) std::cout << ' ' << label;
    std::cout << '\n';
    return first == fetch(*nodes.iter_batches({.batch_size = 2}).begin(), g) ? 0 : 1;
  }
  std::cerr << "cora_train_nodes: " << argv[2] << " has no ids\n";
  return 1;
} catch (const troupe::error& failure) {
  std::cerr << "cora_train_nodes: " << failure.what() << '\n';
  return 1;
}
