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
  std::int64_t first_entry;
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

  integers ids{};
  integers times{};
  integers targets{};  ///< If set, the items are edges from `ids` to `targets`.
  integers types{};
  integers features{};
  integers draws{};      ///< In place of `ids`: `[N, 4]`, each row a `draw`.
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

struct neighbor_query {
  type_filter types{};
  edge_details details = edge_details::none;
};

struct adjacency_query {
  type_filter types{};
};

/// Gives the columns of edges as `[N, count]`, and last the number of filled slots in each row.
struct sample_query {
  type_filter types{};
  edge_details details = edge_details::none;
  sampling strategy = sampling::weighted;
  std::size_t count = 0;
  std::uint64_t seed = 0;
  std::int64_t default_node = -1;
  float default_weight = 0;
  std::int32_t default_type = -1;
};

/// Gives node ids, or rows of source, target and type.
struct draw_query {
  bool is_of_edges = false;
  bool is_weighted = false;
};

struct dense_query {
  std::vector<feature> features{};
  dtype type = dtype::float32;
};

/// Gives, for each item, the bytes of the feature that `items::features` names for it.
struct bytes_query {
  feature_kind kind = feature_kind::string;
  dtype type = dtype::uint8;
};

using query = std::variant<node_type_query, degree_query, neighbor_query, adjacency_query, sample_query,
                           draw_query, dense_query, bytes_query>;

answer run(const bucket_set& buckets, const items& asked, const query& what);

answer run(const bucket_set& buckets, const items& asked, const node_type_query& what);
answer run(const bucket_set& buckets, const items& asked, const degree_query& what);
answer run(const bucket_set& buckets, const items& asked, const neighbor_query& what);
answer run(const bucket_set& buckets, const items& asked, const adjacency_query& what);
answer run(const bucket_set& buckets, const items& asked, const sample_query& what);
answer run(const bucket_set& buckets, const items& asked, const draw_query& what);
answer run(const bucket_set& buckets, const items& asked, const dense_query& what);
answer run(const bucket_set& buckets, const items& asked, const bytes_query& what);

/// Puts the answers for parts of some items back in their order. `positions[p]` lists the items of part `p`.
answer merge(const std::vector<answer>& parts, const std::vector<std::vector<std::size_t>>& positions);

/// Where each item's rows begin, followed by the total number of rows.
std::vector<std::uint64_t> starts_of(const tensor<std::uint64_t>& counts);

/// Throws `input_error` if `count` things of `each_bytes` would make a result of over 4 GiB.
void check_result_size(std::uint64_t count, std::uint64_t each_bytes);

/// Whether a feature of this form may be read in that way. A string is read like a dense feature.
constexpr bool is_readable(const feature_info& stored, feature_kind kind, dtype type) {
  if (stored.kind == feature_kind::untyped) return true;
  if (kind == feature_kind::sparse) return stored.kind == kind && stored.type == type;
  return type == dtype::uint8 || (stored.kind == feature_kind::dense && stored.type == type);
}

/// Throws `input_error`. `which` is such as `feature 3 of node 7`.
[[noreturn]] void refuse_reading(std::string_view which, const feature_info& stored, feature_kind kind,
                                 dtype type);

}  // namespace troupe::graph::internal
