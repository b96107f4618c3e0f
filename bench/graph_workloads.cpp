#include "graph_workloads.hpp"

#include <fmt/core.h>

#include "skewed_graph.hpp"
#include "troupe/cluster.hpp"

namespace troupe::bench {

void sample_2hop(const meter& m) {
  graph::load_options elsewhere;
  for (const node_info& each : nodes()) {
    if (each.id != this_node()) elsewhere.nodes.push_back(each.id);
  }
  elsewhere.shards = std::ssize(elsewhere.nodes);
  const graph::client g = graph::load(skewed_graph{m.size(1'000'000)}.convert_with_features("."), elsewhere);
  for (const two_hop_variant& variant : two_hop_variants) {
    two_hop_sampler sampler{g, variant};
    constexpr std::size_t counted_batches = 32;
    std::size_t nodes = 0;
    std::size_t edges = 0;
    for (std::size_t i = 0; i < counted_batches; ++i) {
      const graph::subgraph batch = sampler.next();
      nodes += batch.nodes.size();
      for (const graph::subgraph::hop& hop : batch.hops) edges += hop.targets.size();
    }
    const std::string sizes = fmt::format(R"(, "nodes_per_batch": {}, "edges_per_batch": {})",
                                          nodes / counted_batches, edges / counted_batches);
    meter{m.workload, m.quick, variant.name, sizes}.loop([&] { sampler.next(); }, "batches/s");
  }
}

void graph_convert(const meter& m) {
  const skewed_graph made{m.size(1'000'000)};
  made.write_edge_list("edges.txt");
  const auto edges_per_second = [&] {
    const stopwatch watch;
    if (graph::convert("edges.txt", "graph").edges != made.edges())
      throw std::runtime_error{"edges were lost"};
    const double seconds = watch.seconds();
    std::filesystem::remove_all("graph");
    return static_cast<double>(made.edges()) / seconds;
  };
  m.sample(edges_per_second, "edges/s", 3);
}

}  // namespace troupe::bench
