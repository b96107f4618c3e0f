#include "skewed_graph.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <fstream>

#include "troupe/data.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::bench {
namespace {

constexpr std::int64_t batch_size = 1024;

/// The `k`-th output of SplitMix64, in `[0, 1)`.
double uniform(std::uint64_t k) {
  return static_cast<double>(detail::mix_bits((k + 1) * 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
}

struct edge {
  edge(std::int64_t number, std::int64_t nodes)
      : ends{end(uniform(3 * number), nodes), end(uniform(3 * number + 1), nodes)},
        weight{static_cast<float>(1 - uniform(3 * number + 2))} {}

  static std::int64_t end(double u, std::int64_t nodes) {
    return static_cast<std::int64_t>(static_cast<double>(nodes) * (u * u)) * 738'219 % nodes;
  }

  std::array<std::int64_t, 2> ends;
  float weight;
};

/// `row(i)` gives the elements of each row.
void write_npy(const std::filesystem::path& file, std::string_view type, std::int64_t rows, int width,
               const auto& row) {
  std::ofstream out{file, std::ios::binary};
  out.exceptions(std::ios::badbit | std::ios::failbit);
  out << std::string_view{"\x93NUMPY\x01\x00\x76\x00", 10}
      << fmt::format("{:117}\n", fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}, {})}}",
                                             type, rows, width));
  for (std::int64_t i = 0; i < rows; ++i) {
    const auto elements = row(i);
    out.write(reinterpret_cast<const char*>(&elements), sizeof elements);
  }
}

struct edge_row {
  std::int64_t source;
  std::int64_t target;
  float weight;
};

edge_row row_of(std::int64_t offset, std::int64_t first, std::int64_t nodes) {
  const auto [ends, weight] = edge{first + offset, nodes};
  return {ends[0], ends[1], weight};
}

}  // namespace

void skewed_graph::write_parquet(const std::filesystem::path& folder, std::int64_t first,
                                 std::int64_t count) const {
  data::range(count).map<row_of>(first, nodes).write_parquet(absolute(folder));
}

void skewed_graph::write_edge_list(const std::filesystem::path& file) const {
  std::ofstream out{file};
  out.exceptions(std::ios::badbit | std::ios::failbit);
  std::array<char, 64> line{};
  for (std::int64_t number = 0; number < edges(); ++number) {
    const auto [ends, weight] = edge{number, nodes};
    out.write(
        line.data(),
        fmt::format_to(line.data(), FMT_COMPILE("{}\t{}\t{}\n"), ends[0], ends[1], weight) - line.data());
  }
}

std::filesystem::path skewed_graph::convert_with_features(const std::filesystem::path& folder) const {
  const std::filesystem::path arrays = folder / "arrays";
  if (exists(folder / "graph")) return folder / "graph";
  create_directories(arrays);
  write_npy(arrays / "edges.npy", "<i8", edges(), 2, [&](std::int64_t i) { return edge{i, nodes}.ends; });
  write_npy(arrays / "edge_weights.npy", "<f4", edges(), 1, [&](std::int64_t i) {
    return edge{i, nodes}.weight;
  });
  write_npy(arrays / "node_features.npy", "<f4", nodes, feature_width, [](std::int64_t id) {
    std::array<float, feature_width> features{};
    features.fill(static_cast<float>(id));
    return features;
  });
  graph::convert(arrays, folder / "graph");
  return folder / "graph";
}

two_hop_sampler::two_hop_sampler(graph::client g, const two_hop_variant& variant)
    : g_{std::move(g)},
      order_{
          g_.sample_nodes(g_.node_count(), graph::all_types, {graph::sampling::without_replacement, 0}).ids} {
  if (variant.is_weighted) options_.strategy = graph::sampling::weighted_without_replacement;
  if (variant.has_features) options_.features = {{0, skewed_graph::feature_width}};
}

graph::subgraph two_hop_sampler::next() {
  const std::int64_t first = batches_ % (std::ssize(order_) / batch_size) * batch_size;
  options_.seed = batches_++;
  graph::subgraph batch = g_.sample_subgraph(order_.slice(first, first + batch_size), {15, 10}, options_);
  if (!options_.features.empty() &&
      batch.features.as<float>().values().back() != static_cast<float>(batch.nodes.values().back()))
    throw std::runtime_error{"a node has wrong features"};
  return batch;
}

}  // namespace troupe::bench
