#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "format/file.hpp"
#include "troupe/graph/summary.hpp"

namespace troupe::graph::internal {

/// The nodes or the edges of one type in one bucket. Its entries are consecutive rows, or typed runs.
struct stratum {
  std::int32_t type = 0;
  std::uint32_t bucket = 0;
  std::uint32_t first_entry = 0;
  std::uint32_t entries = 0;
  std::uint32_t count = 0;
  double weight = 0;
};

/// All that is known of a graph without opening a bucket.
struct manifest {
  std::vector<fingerprint> buckets{};
  int shards = 0;
  bool temporal = false;
  std::int64_t greatest_target = 0;
  std::vector<stratum> node_strata{};
  std::vector<stratum> edge_strata{};
  std::vector<feature_info> node_features{};
  std::vector<feature_info> edge_features{};
};

summary summarize(const manifest& graph);

void write_manifest(const std::filesystem::path& folder, const manifest& graph);

/// Throws `input_error` if `folder` is no graph, or its manifest is damaged.
manifest read_manifest(const std::filesystem::path& folder);

}  // namespace troupe::graph::internal
