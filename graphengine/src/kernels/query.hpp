#pragma once

// What a client asks of buckets. The same functions answer in a shard and in a process that maps its files.

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "format/bucket.hpp"
#include "troupe/graph/sampling.hpp"

namespace troupe::graph::internal {

using integers = tensor<std::int64_t>;

/// One pick from a stratum. The client makes every random choice.
struct draw {
  std::int64_t bucket;
  std::int64_t type;
  std::int64_t first_entry;  ///< This and `entries` hold only in a bucket of one layer.
  std::int64_t entries;
  std::uint64_t point;  ///< A rank within the stratum, or for a weighted draw a seed.
};

/// Each tensor has a row for each item, or is empty.
struct items {
  std::size_t size() const { return std::max(ids.shape()[0], draws.shape()[0]); }
  std::span<const draw> all_draws() const { return {reinterpret_cast<const draw*>(draws.data()), size()}; }
  std::optional<std::int64_t> time(std::size_t item) const {
    return times.size() > 0 ? std::optional{times[item]} : std::nullopt;
  }
  std::int64_t position(std::size_t item) const {
    return positions.size() > 0 ? positions[item] : static_cast<std::int64_t>(item);
  }

  /// The `chosen` items, which keep their original positions.
  items select(std::span<const std::size_t> chosen) const;
  items slice(std::size_t first, std::size_t last) const;

  integers ids{};
  integers times{};
  integers targets{};  ///< If set, the items are edges from `ids` to `targets`.
  integers types{};
  integers features{};
  integers draws{};      ///< In place of `ids`: `[N, 5]`, each row a `draw`.
  integers positions{};  ///< Picks each item's random stream. Defaults to the item's index.
};

/// Each column has a row for each item or, with `counts`, that many rows.
struct answer {
  std::vector<any_tensor> columns{};
  std::optional<tensor<std::uint64_t>> counts{};
};

/// Types in ascending order. `nullopt` means all types.
using type_filter = std::optional<std::vector<std::int64_t>>;

/// Which columns an answer about edges has after the targets.
enum class edge_details : std::uint8_t { none, weights_and_types, with_times };

struct node_type_query {};

struct degree_query {
  type_filter types{};
};

struct adjacency_query {
  type_filter types{};
};

struct dense_query {
  std::vector<feature> features{};
  dtype type = dtype::float32;
};

inline constexpr std::int64_t every_edge = -1;

struct type_fanout {
  std::int64_t type = 0;
  std::int64_t count = 0;
};

/// Gives each item's edges: their targets, their details, and last any features.
struct edge_query {
  type_filter types{};
  edge_details details = edge_details::none;
  sampling strategy = sampling::weighted;
  std::int64_t count = every_edge;
  std::uint64_t seed = 0;
  std::vector<type_fanout> fanouts{};  ///< If there are any, they take the place of `types` and `count`.
  integers excluded{};                 ///< Sorted rows of source, type and target.
  dense_query features{};
  bool is_narrow = false;  ///< The targets are `uint32`, which all the graph's fit.
};

/// Gives the edges of each draw's bucket, as the bytes of records.
struct bucket_query {};

/// Gives node ids, or rows of source, target and type.
struct draw_query {
  bool is_of_edges = false;
  bool is_weighted = false;
};

/// Gives, for each item, the bytes of the feature that `items::features` names for it.
struct bytes_query {
  feature_kind kind = feature_kind::string;
  dtype type = dtype::uint8;
};

using query = std::variant<node_type_query, degree_query, adjacency_query, edge_query, bucket_query,
                           draw_query, dense_query, bytes_query>;

answer run(const bucket_set& buckets, const items& asked, const query& what);

answer run(const bucket_set& buckets, const items& asked, const node_type_query& what);
answer run(const bucket_set& buckets, const items& asked, const degree_query& what);
answer run(const bucket_set& buckets, const items& asked, const bucket_query& what);
answer run(const bucket_set& buckets, const items& asked, const adjacency_query& what);
answer run(const bucket_set& buckets, const items& asked, const edge_query& what);
answer run(const bucket_set& buckets, const items& asked, const draw_query& what);
answer run(const bucket_set& buckets, const items& asked, const dense_query& what);
answer run(const bucket_set& buckets, const items& asked, const bytes_query& what);

std::size_t row_bytes_of(const dense_query& what);
/// Writes each item's dense features to the row of `result` at the item's `position`.
void gather_rows(const bucket_set& buckets, const items& asked, const dense_query& what,
                 std::span<std::byte> result);
/// Writes the dense features of one edge. `time` picks the version of a feature that has several.
void gather_edge_row(const bucket& home, std::uint32_t edge, const dense_query& what,
                     std::optional<std::int64_t> time, std::byte* out);

/// Puts the answers for parts of some items back in their order. `positions[p]` lists the items of part `p`.
answer merge(const std::vector<answer>& parts, const std::vector<std::vector<std::size_t>>& positions);

/// Where each item's rows begin, followed by the total number of rows.
std::vector<std::uint64_t> starts_of(const tensor<std::uint64_t>& counts);

/// Throws `input_error` if `count` things of `each_bytes` would make a result of over 4 GiB.
void check_result_size(std::uint64_t count, std::uint64_t each_bytes);

/// Whether a feature of this form may be read in that way. A string is read like a dense feature.
inline bool is_readable(const feature_info& stored, feature_kind kind, dtype type) {
  if (stored.kind == feature_kind::untyped) return true;
  if (kind == feature_kind::sparse) return stored.kind == kind && stored.type == type;
  return type == dtype::uint8 || (stored.kind == feature_kind::dense && stored.type == type);
}

/// Throws `input_error`. `which` is such as `feature 3 of node 7`.
[[noreturn]] void refuse_reading(std::string_view which, const feature_info& stored, feature_kind kind,
                                 dtype type);

}  // namespace troupe::graph::internal

// Between processes, ids and counts take only as many bytes as they need.

template <>
struct troupe::codec<troupe::graph::internal::items> {
  static std::vector<any_tensor> encode(const graph::internal::items& asked);
  static graph::internal::items decode(const std::vector<any_tensor>& fields);
};

template <>
struct troupe::codec<troupe::graph::internal::answer> {
  using encoded = std::pair<std::vector<any_tensor>, std::optional<any_tensor>>;

  static encoded encode(const graph::internal::answer& found);
  static graph::internal::answer decode(encoded found);
};
