// A whole job. It has the sizes, the model and the checks of contenders/training.py.

#include <fmt/core.h>

#include <array>
#include <numeric>

#include "graph_workloads.hpp"
#include "skewed_graph.hpp"
#include "troupe/data.hpp"

namespace troupe::bench {
namespace {

constexpr std::int64_t seeds_per_batch = 1024;
constexpr int width = skewed_graph::feature_width;
constexpr float learning_rate = 0.002F;

graph::subgraph sample(const data::batch& seeds, const graph::client& g) {
  return g.sample_subgraph(seeds.column<std::int64_t>("id"), {15, 10}, {.features = {{0, width}}});
}

/// A line from the features at the two ends of each first hop to the id of its seed.
class linear_model {
public:
  explicit linear_model(std::int64_t node_count) : scale_{static_cast<float>(node_count)} {}

  /// Returns the loss.
  float learn(const graph::subgraph& batch) {
    const tensor<float> features = batch.features.as<float>();
    const graph::subgraph::hop& hop = batch.hops.front();
    row gradient{};
    float loss = 0;
    for (std::size_t edge = 0; edge < hop.sources.size(); ++edge) {
      const float* const source = &features.values()[width * hop.sources[edge]];
      const float* const target = &features.values()[width * hop.targets[edge]];
      row input{};
      for (int i = 0; i < width; ++i) input[i] = source[i] + target[i];
      const float guess = std::transform_reduce(input.begin(), input.end(), weights_.begin(), 0.0F);
      const float error = (guess - static_cast<float>(batch.nodes[hop.sources[edge]])) / scale_;
      for (int i = 0; i < width; ++i) gradient[i] += error * input[i];
      loss += error * error;
    }
    const auto edges = static_cast<float>(hop.sources.size());
    for (int i = 0; i < width; ++i) weights_[i] -= learning_rate / edges / scale_ * gradient[i];
    return loss / edges;
  }

private:
  using row = std::array<float, width>;

  float scale_;
  row weights_{};
};

void run_epoch(const meter& m, const graph::client& g) {
  const std::int64_t batches = g.node_count() / seeds_per_batch;
  const data::dataset subgraphs = data::range(batches * seeds_per_batch)
                                      .random_shuffle({.seed = 0})
                                      .repartition(batches)
                                      .map_batches<sample>(g);

  linear_model line{g.node_count()};
  std::vector<int> seen(batches * seeds_per_batch);
  std::vector<float> losses;
  std::vector<double> waits;
  const stopwatch watch;
  double elapsed = 0;
  std::int64_t nodes = 0;
  std::int64_t edges = 0;
  for (const graph::subgraph& batch : subgraphs.iter_rows<graph::subgraph>()) {
    require(batch.features.as<float>().values().back() == static_cast<float>(batch.nodes.values().back()),
            "a node has its own features");
    for (const std::int64_t seed : batch.nodes.values().first(seeds_per_batch)) ++seen.at(seed);
    nodes += std::ssize(batch.nodes);
    for (const graph::subgraph::hop& hop : batch.hops) edges += std::ssize(hop.targets);
    losses.push_back(line.learn(batch));
    const double before = std::exchange(elapsed, watch.seconds());
    waits.push_back(elapsed - before);
  }
  require(std::ranges::count(seen, 1) == std::ssize(seen), "every seed comes once");
  require(losses.back() < losses.front() / 2, "the model learns");
  const std::string sizes =
      fmt::format(R"(, "nodes_per_batch": {}, "edges_per_batch": {})", nodes / batches, edges / batches);
  meter{m.workload, m.quick, m.variant, sizes}.report({elapsed - waits.front()}, "s",
                                                      {waits.begin() + 1, waits.end()});
}

}  // namespace

void epoch(const meter& m) {
  const auto folder = skewed_graph{m.size(1'000'000)}.convert_with_features(".");
  run_epoch(m.of("default"), graph::load(folder, {.shards = 2}));
  run_epoch(m.of("by_messages"), graph::load(folder, {.shards = 2, .direct = false}));
}

}  // namespace troupe::bench
