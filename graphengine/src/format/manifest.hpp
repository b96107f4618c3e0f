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

struct layer_files {
  std::uint32_t generation = 0;
  std::vector<fingerprint> buckets{};
};

/// What one conversion has added. The oldest layer has a file for every bucket.
struct layer {
  layer_files files{};
  std::uint64_t records = 0;
  /// Changes to the totals of the older layers.
  std::vector<stratum> node_strata{};
  std::vector<stratum> edge_strata{};
};

/// All that is known of a graph without opening a bucket.
struct manifest {
  std::size_t bucket_count() const { return layers.front().files.buckets.size(); }
  std::vector<layer_files> files() const;

  std::vector<layer> layers{};  ///< Oldest first.
  int shards = 0;
  std::int64_t greatest_target = 0;
  /// Without counts, and with the feature that holds the nodes' names.
  summary schema{};
};

/// The totals over all layers, by bucket and type. Their entries hold only for a bucket of one layer.
std::vector<stratum> strata_of(const manifest& graph, std::vector<stratum> layer::*side);

summary summarize(const manifest& graph);

void write_manifest(const std::filesystem::path& folder, const manifest& graph);

/// Throws `input_error` if `folder` is no graph, or its manifest is damaged.
manifest read_manifest(const std::filesystem::path& folder);

}  // namespace troupe::graph::internal
