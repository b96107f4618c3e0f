#pragma once

// The graph and the batches of `sample_2hop`, as the peers' script defines them.

#include <array>
#include <filesystem>
#include <string_view>

#include "troupe/graph.hpp"

namespace troupe::bench {

struct skewed_graph {
  static constexpr int feature_width = 128;

  std::int64_t edges() const { return 20 * nodes; }

  /// A line of source, target and weight for each edge.
  void write_edge_list(const std::filesystem::path& file) const;
  /// The edges from number `first` on, as a folder of Parquet files.
  void write_parquet(const std::filesystem::path& folder, std::int64_t first, std::int64_t count) const;
  /// Each feature of a node is its id. Leaves `arrays` and `graph` in `folder`, unless they are there, and
  /// returns the second.
  std::filesystem::path convert_with_features(const std::filesystem::path& folder) const;

  std::int64_t nodes;
};

struct two_hop_variant {
  std::string_view name = "uniform";
  bool is_weighted = false;
  bool has_features = false;
};

inline constexpr auto two_hop_variants = std::to_array<two_hop_variant>(
    {{}, {"uniform_features", false, true}, {"weighted", true, false}, {"weighted_features", true, true}});

/// Goes round all nodes in a random order, 1,024 at a time.
class two_hop_sampler {
public:
  two_hop_sampler(graph::client g, const two_hop_variant& variant);

  graph::subgraph next();

private:
  graph::client g_;
  graph::subgraph_options options_;
  tensor<std::int64_t> order_;
  std::int64_t batches_ = 0;
};

}  // namespace troupe::bench
