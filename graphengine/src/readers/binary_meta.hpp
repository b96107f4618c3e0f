#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace troupe::graph::internal {

/// What a folder in DeepGNN's binary format says of itself, in `meta.json` or the older `meta.txt`.
struct binary_meta {
  /// Throws `input_error`.
  explicit binary_meta(const std::filesystem::path& folder);

  std::filesystem::path file;
  std::int64_t nodes = 0;
  std::int64_t edges = 0;
  bool has_node_features = false;
  bool has_edge_features = false;
  bool is_temporal = false;
  std::vector<std::vector<double>> node_weights;  ///< Weight sums, by partition and then by type.
};

}  // namespace troupe::graph::internal
