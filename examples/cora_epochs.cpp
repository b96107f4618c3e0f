// Two shuffled epochs over a graph's nodes, with features and labels fetched from two shards.

#include <cstdint>
#include <iostream>
#include <map>
#include <troupe/data.hpp>
#include <troupe/graph.hpp>
#include <vector>

namespace data = troupe::data;

data::batch fetch(const data::batch& rows, const troupe::graph::client& g) {
  auto ids = rows.column<std::int64_t>("id");
  return {{"features", g.node_features<float>(ids, {{0, 50}})},
          {"labels", g.node_features<float>(ids, {{1, 1}})}};
}

int main(int argc, char** argv) try {
  auto cluster = troupe::init(argc, argv);
  if (argc != 2) {
    std::cerr << "usage: cora_epochs GRAPH_FOLDER\n";
    return 2;
  }
  auto g = troupe::graph::load(argv[1], {.shards = 2});

  auto nodes = data::range(g.node_count()).repartition(5);
  auto windows = nodes.window({.blocks = 2});
  auto repeated = windows.repeat(2);
  auto shuffled = repeated.random_shuffle_each_window({.seed = 0});
  auto pipe = shuffled.map_batches<fetch>(g);
  std::cout << nodes << '\n' << windows << '\n' << repeated << '\n' << shuffled << '\n' << pipe << '\n';

  std::vector<std::vector<float>> label_orders;
  std::vector<std::map<float, int>> class_sizes;
  for (const auto& epoch : pipe.iter_epochs()) {
    auto& order = label_orders.emplace_back();
    std::int64_t width = 0;
    for (const data::batch& b : epoch.iter_batches({.batch_size = 512})) {
      width = b.column<float>("features").shape()[1];
      for (const float label : b.column<float>("labels")) order.push_back(label);
    }

    auto& sizes = class_sizes.emplace_back();
    for (const float label : order) ++sizes[label];
    std::cout << "epoch " << epoch.index() << ": " << order.size() << " rows of " << width
              << " features, class sizes";
    for (const auto& [label, size] : sizes) std::cout << ' ' << size;
    std::cout << '\n';
  }

  const bool whole =
      std::ssize(label_orders.at(0)) == g.node_count() && class_sizes.at(0) == class_sizes.at(1);
  return whole && label_orders[0] != label_orders[1] ? 0 : 1;
} catch (const troupe::error& failure) {
  std::cerr << "cora_epochs: " << failure.what() << '\n';
  return 1;
}
