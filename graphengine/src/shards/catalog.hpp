#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "format/manifest.hpp"

namespace troupe::graph::internal {

constexpr std::size_t shard_of(std::uint32_t bucket, std::size_t shard_count) {
  return bucket % shard_count;
}

/// Which actors hold which files. The first, on the loading node, also keeps all files for the others.
struct shard_layout {
  std::string folder{};
  std::vector<layer_files> layers{};
  std::size_t shard_count = 1;
  std::vector<std::vector<std::size_t>> servers{};  ///< The shards of each.
  bool ships = false;
  // Of a served graph.
  std::string name{};
  std::string instance{};  ///< Differs each time that a graph is served.
};

/// Describes a loaded graph.
struct catalog {
  shard_layout layout{};
  manifest stored{};
  std::int64_t timeout_ms = 0;
  bool is_direct = true;
  std::uint64_t cache_bytes = 0;
};

/// The servers that hold a shard. For each shard, another of them comes first.
std::vector<std::size_t> replicas_of(const shard_layout& layout, std::size_t shard);

/// Time to start the workers, and to ship every file over a slow network.
std::chrono::milliseconds time_to_open(const shard_layout& layout);

/// The name of a served graph's actor.
std::string server_name(const shard_layout& layout, std::size_t server);

/// A hash of the files.
std::string version_of(const manifest& stored);

}  // namespace troupe::graph::internal
