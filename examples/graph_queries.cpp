// Converts a small graph, serves it from two shards, and queries it from the program and from a task.

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <numeric>
#include <troupe/graph.hpp>
#include <troupe/runtime.hpp>

namespace graph = troupe::graph;

// Three people (type 0) with their age, and whom they follow.
constexpr const char* people = R"(
10,-1,0,1.0,float32,1,31
20,-1,0,1.0,float32,1,45
30,-1,0,2.0,float32,1,27
10,0,20,1.0
10,0,30,1.0
20,0,30,1.0
)";

float mean_age_followed(const graph::client& g, std::int64_t person) {
  const auto ages = g.node_features<float>(g.neighbors({person}).ids, {{0, 1}});
  return std::accumulate(ages.begin(), ages.end(), 0.0F) / static_cast<float>(ages.size());
}

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);

  const auto folder = std::filesystem::temp_directory_path() / ("troupe-people-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  std::ofstream{folder / "people.csv"} << people;
  std::cout << graph::convert(folder / "people.csv", folder / "graph") << '\n';

  const graph::client g = graph::load(folder / "graph", {.shards = 2});
  const float mean = troupe::task<mean_age_followed>().remote(g, 10).get();
  std::cout << "10 follows people of mean age " << mean << '\n';

  const auto drawn = g.sample_nodes(1000, 0, {.strategy = graph::sampling::weighted, .seed = 1}).ids;
  const auto thirties = std::count(drawn.begin(), drawn.end(), 30);
  std::cout << "30 has half the weight, and came up in " << thirties << " of 1000 draws\n";

  std::filesystem::remove_all(folder);
  return mean == 36 && thirties > 450 && thirties < 550 ? 0 : 1;
}
