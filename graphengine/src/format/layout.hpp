#pragma once

// What the writers and readers of a stored graph agree on, beside schema/graph_file.capnp.

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "troupe/detail/random.hpp"

namespace troupe::graph::internal {

static_assert(std::endian::native == std::endian::little, "stored arrays are read in place");

inline constexpr std::uint64_t format_version = 2;
inline constexpr std::string_view manifest_file_name = "graph.troupe";

inline std::string bucket_file_name(std::size_t bucket, std::uint32_t generation = 0) {
  return (bucket < 10 ? "bucket-0" : "bucket-") + std::to_string(bucket) +
         (generation == 0 ? "" : "." + std::to_string(generation)) + ".troupe";
}

/// The high half picks the id's bucket, and the low half its first slot in that bucket's index.
constexpr std::uint64_t hash_of(std::int64_t id) {
  return detail::mix_bits(static_cast<std::uint64_t>(id));
}

constexpr std::uint32_t bucket_of(std::int64_t id, std::size_t bucket_count) {
  return static_cast<std::uint32_t>((hash_of(id) >> 32) * bucket_count >> 32);
}

/// The type of a row whose id has edges but is no node.
inline constexpr std::int32_t no_type = -1;

struct index_slot {
  static constexpr std::int64_t vacant = -1;

  std::int64_t id = vacant;
  std::uint32_t row = 0;
  std::uint32_t first_run = 0;
};

/// The edges of one row that have one type. A run ends where the next run begins.
struct edge_run {
  std::uint32_t row;
  std::int32_t type;
  std::uint32_t first_edge;
  float mean_weight;
};

/// A run in the list for its type. The sums are running totals over that list, including this run.
struct typed_run {
  std::uint32_t run;
  std::uint32_t edges_through;
  double weight_through;
};

struct lifetime {
  static constexpr std::int64_t never = -1;

  bool contains(std::int64_t time) const { return created <= time && (removed == never || time < removed); }
  friend auto operator<=>(const lifetime&, const lifetime&) = default;

  std::int64_t created = 0;
  std::int64_t removed = never;
};

/// The node feature that holds the text which an id stands for.
inline constexpr std::int32_t name_feature = -1;

/// A weighted draw picks an item uniformly, and keeps it if a unit real is below `threshold`.
struct alias_entry {
  float threshold;
  std::uint32_t alternative;
};

}  // namespace troupe::graph::internal
