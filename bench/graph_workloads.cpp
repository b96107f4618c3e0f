#include "graph_workloads.hpp"

#include <fmt/core.h>

#include "skewed_graph.hpp"
#include "troupe/cluster.hpp"

namespace troupe::bench {
namespace {

constexpr std::int64_t row_bytes = skewed_graph::feature_width * sizeof(float);

/// On the other nodes, if there are any.
graph::client load_with_cache(const meter& m, double share_of_rows) {
  const skewed_graph made{m.size(1'000'000)};
  graph::load_options elsewhere{
      .cache_bytes = static_cast<std::int64_t>(share_of_rows * static_cast<double>(made.nodes * row_bytes))};
  for (const node_info& each : nodes()) {
    if (each.id != this_node()) elsewhere.nodes.push_back(each.id);
  }
  elsewhere.shards = std::ssize(elsewhere.nodes);
  return graph::load(made.convert_with_features("."), elsewhere);
}

/// Converts into the folder `graph`, which must then have this many edges.
double seconds_to_convert(const char* input, std::int64_t edges, const graph::convert_options& options = {}) {
  if (!options.append) std::filesystem::remove_all("graph");
  const stopwatch watch;
  require(graph::convert(input, "graph", options).edges == edges, "no edge is lost");
  return watch.seconds();
}

}  // namespace

void sample_2hop(const meter& m) {
  const graph::client g = load_with_cache(m, 0.25);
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

void uncached_features(const meter& m) {
  const graph::client g = load_with_cache(m, 0);
  for (const two_hop_variant& variant : two_hop_variants) {
    if (!variant.has_features) continue;
    two_hop_sampler sampler{g, variant};
    const auto gigabytes_per_second = [&] {
      const stopwatch watch;
      std::size_t bytes = 0;
      for (int batch = 0; batch < 10; ++batch) bytes += sampler.next().features.bytes().size();
      return static_cast<double>(bytes) / 1e9 / watch.seconds();
    };
    gigabytes_per_second();
    m.of(variant.is_weighted ? "weighted" : "uniform").sample(gigabytes_per_second, "GB/s");
  }
}

void graph_convert(const meter& m) {
  const skewed_graph made{m.size(1'000'000)};
  made.write_edge_list("edges.txt");
  m.sample([&] { return static_cast<double>(made.edges()) / seconds_to_convert("edges.txt", made.edges()); },
           "edges/s", 3);
}

void graph_inputs(const meter& m) {
  const skewed_graph made{m.size(1'000'000)};
  const std::int64_t more = made.edges() / 100;
  for (const char* left : {"edges", "more"}) std::filesystem::remove_all(left);
  made.write_edge_list("edges.txt");
  made.write_parquet("edges", 0, made.edges());
  made.write_parquet("more", made.edges(), more);
  std::vector<double> text;
  std::vector<double> parquet;
  std::vector<double> appended;
  while (text.size() < m.repeats(3)) {
    text.push_back(seconds_to_convert("edges.txt", made.edges()));
    parquet.push_back(seconds_to_convert("edges", made.edges()));
    appended.push_back(seconds_to_convert("more", made.edges() + more, {.append = true}));
  }
  m.of("text").report(text, "s");
  m.of("parquet").report(parquet, "s");
  m.of("append").report(appended, "s");
}

}  // namespace troupe::bench
