#pragma once

// Where a server's files lie: in the graph's folder, or else in a nameless copy for each layer.

#include "format/bucket.hpp"
#include "shards/catalog.hpp"

namespace troupe::graph::internal {

/// How the other processes of a server's node can map its files.
struct shard_site {
  std::string node{};
  std::vector<std::string> copies{};  ///< Empty if the files are read in place.
};

struct copied_file {
  std::uint32_t bucket;
  section part;
};

/// The place of each of a server's files in its copy of a layer.
std::vector<copied_file> files_in_copy(const shard_layout& layout, std::size_t server, std::size_t layer);

/// Adds the server's buckets that the set lacks. If it throws `input_error`, the set is unchanged.
void map_shards(bucket_set& buckets, const shard_layout& layout, std::size_t server,
                const std::vector<std::string>& copies);

/// Whether a file is the server's copy of that layer.
bool is_copy_of(const std::string& copy, const shard_layout& layout, std::size_t server, std::size_t layer);

/// One huge page, so that a copy can be mapped in huge pages.
inline constexpr std::uint64_t copy_piece_bytes = std::uint64_t{2} << 20;

}  // namespace troupe::graph::internal
