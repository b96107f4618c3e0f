#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/bucket.hpp"
#include "troupe/graph/client.hpp"

namespace troupe::graph::internal {

/// Neither a shard's answer nor a client's may be larger.
inline constexpr std::uint64_t result_bytes_max = std::uint64_t{4} << 30;

inline constexpr std::uint64_t neighbor_bytes = sizeof(std::int64_t) + sizeof(float) + sizeof(std::int32_t);

/// Throws `input_error` if `count` items of `item_bytes` each would make too large a result.
void check_result_size(std::uint64_t count, std::uint64_t item_bytes);

constexpr std::size_t shard_of(std::uint32_t bucket, std::size_t shard_count) {
  return bucket % shard_count;
}

struct shard_spec {
  std::string folder;
  std::vector<fingerprint> buckets;  ///< Of the whole graph.
  std::size_t number;
  std::size_t shard_count;
};

/// Nodes that a client has drawn, for a shard to name. The client makes every random choice, which is why the
/// number of shards cannot matter.
struct node_draws {
  std::vector<std::uint32_t> buckets{};
  std::vector<std::uint32_t> rows{};
  std::vector<double> coins{};  ///< For the alias tables. Uniform draws have none.
};

/// The actor that answers for some of a graph's buckets. It has no state but the mapped files, so a restart
/// loses nothing. Each query takes only ids that hash to those buckets.
class shard {
public:
  explicit shard(shard_spec spec) : spec_{std::move(spec)} {}

  /// Maps and checks the files. Not done by the constructor, whose failure could not name the cause as an
  /// `input_error`; after a restart, the first query does it.
  void open();

  any_tensor node_features(const std::vector<std::int64_t>& ids, const std::vector<feature>& features,
                           dtype type);
  /// Without `types`, edges of every type.
  neighbor_list neighbors(const std::vector<std::int64_t>& ids,
                          const std::optional<std::vector<std::int64_t>>& types);
  std::vector<std::int64_t> drawn_nodes(const node_draws& draws);

private:
  const bucket& bucket_at(std::uint32_t number) const;

  /// Calls `visit(position, bucket, row)` for each id that has a row.
  template <class Visit>
  void for_each_row(const std::vector<std::int64_t>& ids, const Visit& visit);

  shard_spec spec_;
  std::vector<std::optional<bucket>> buckets_;  ///< By number, once open.
};

/// Whether `node_features` may read a feature of this form as `type`.
constexpr bool readable_as(const feature_info& feature, dtype type) {
  return type == dtype::uint8 || (feature.kind == feature_kind::dense && feature.type == type);
}

}  // namespace troupe::graph::internal
