// Trains a simplified graph convolution on Cora: a paper's words are averaged with those of the papers up to
// two citations away, and then classified. Workers sample and average; the program does the learning.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <troupe/data.hpp>
#include <troupe/graph.hpp>

namespace data = troupe::data;
namespace graph = troupe::graph;
using troupe::tensor;

constexpr std::size_t words = 1433;
constexpr std::size_t classes = 7;
enum node_type : std::uint8_t { training, validation, testing };

/// For each of the first `count` nodes, the mean of its own row and those of its sampled neighbours.
tensor<float> averaged(const tensor<float>& rows, const graph::subgraph::hop& hop, std::int64_t count) {
  tensor<float> means = rows.slice(0, count);
  const std::span<float> sums = means.mutable_values();
  std::vector<float> terms(count, 1);
  for (std::size_t edge = 0; edge < hop.sources.size(); ++edge) {
    ++terms[hop.sources[edge]];
    for (std::size_t i = 0; i < words; ++i)
      sums[hop.sources[edge] * words + i] += rows[hop.targets[edge] * words + i];
  }
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] /= terms[i / words];
  return means;
}

data::batch convolve(const data::batch& papers, data::map_context context, const graph::client& g) {
  const auto ids = papers.column<std::int64_t>("data");
  const graph::subgraph near =
      g.sample_subgraph(ids, {10, 10}, {.seed = context.seed, .features = {{0, words}}});
  const tensor<float> inner = averaged(near.features.as<float>(), near.hops[1], near.hops[0].nodes);
  return {{"features", averaged(inner, near.hops[0], papers.rows())},
          {"label", g.node_features<float>(ids, {{1, 1}})}};
}

struct example {
  std::array<float, words> features;
  std::size_t label;
};

/// Softmax regression, by gradient descent with weight decay.
class classifier {
public:
  std::array<float, classes> chances(const example& paper) const {
    std::array<float, classes> scores{};
    float total = 0;
    for (std::size_t c = 0; c < classes; ++c) {
      for (std::size_t i = 0; i < words; ++i) scores[c] += weights_[c][i] * paper.features[i];
      total += scores[c] = std::exp(scores[c]);
    }
    for (float& score : scores) score /= total;
    return scores;
  }

  void learn(const example& paper) {
    constexpr float rate = 2;
    constexpr float decay = 2e-5F;
    const std::array<float, classes> guess = chances(paper);
    for (std::size_t c = 0; c < classes; ++c) {
      const float error = guess[c] - (c == paper.label ? 1.0F : 0.0F);
      for (std::size_t i = 0; i < words; ++i)
        weights_[c][i] -= rate * (error * paper.features[i] + decay * weights_[c][i]);
    }
  }

private:
  std::array<std::array<float, words>, classes> weights_{};
};

data::dataset papers_of(const graph::client& g, int type) {
  const auto all = g.sample_nodes(g.node_count(type), type, {graph::sampling::without_replacement, 0}).ids;
  return data::from_tensor(all).with_options({.seed = 0});
}

double accuracy(const classifier& model, const graph::client& g, int type) {
  double right = 0;
  for (const data::batch& rows : papers_of(g, type).map_batches<convolve>(g).iter_batches()) {
    for (const example& paper : data::rows_of<example>(rows)) {
      const std::array<float, classes> guess = model.chances(paper);
      right += &*std::ranges::max_element(guess) == &guess[paper.label] ? 1 : 0;
    }
  }
  return 100 * right / static_cast<double>(g.node_count(type));
}

int main(int argc, char** argv) try {
  const auto cluster = troupe::init(argc, argv);
  if (argc != 2) throw troupe::input_error{"usage: train_cora GRAPH_FOLDER"};
  const graph::client g = graph::load(argv[1], {.shards = 2});

  classifier model;
  const auto pipe = papers_of(g, training)
                        .repeat(60)
                        .random_shuffle_each_window()
                        .map_batches<convolve>({.batch_size = 70}, g);
  for (const data::batch& rows : pipe.iter_batches()) {
    for (const example& paper : data::rows_of<example>(rows)) model.learn(paper);
  }
  const double on_test = accuracy(model, g, testing);
  std::cout << "validation accuracy: " << accuracy(model, g, validation) << "%\ntest accuracy: " << on_test
            << "%\n";
  return on_test >= 77 ? 0 : 1;
} catch (const troupe::error& failure) {
  std::cerr << "train_cora: " << failure.what() << '\n';
  return 1;
}
