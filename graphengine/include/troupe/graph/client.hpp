#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "troupe/codec.hpp"
#include "troupe/detail/value.hpp"
#include "troupe/errors.hpp"
#include "troupe/graph/arguments.hpp"
#include "troupe/graph/summary.hpp"
#include "troupe/tensor.hpp"

namespace troupe::graph {
namespace internal {
struct catalog;
}

/// The out-edges of N nodes, one node's after another's. Each node's are ordered by type, then by id.
struct neighbor_list {
  tensor<std::int64_t> ids;
  tensor<float> weights;
  tensor<std::int32_t> types;
  tensor<std::uint64_t> counts;  ///< `[N]`: how many of them belong to each node.
};

enum class sampling : std::uint8_t {
  weighted,             ///< With replacement, in proportion to weight. Weight 0 is never drawn.
  uniform,              ///< With replacement.
  without_replacement,  ///< Uniform, and distinct within one call.
};

struct sample_options {
  sampling strategy = sampling::weighted;
  /// One seed gives one answer, on any number of shards. Without one, every call draws afresh.
  std::optional<number<std::uint64_t>> seed{};
};

struct node_sample {
  tensor<std::int64_t> ids;
  tensor<std::int32_t> types;
};

/// A handle to a loaded graph, which lives while any process holds one. It is cheap to copy and to pass to
/// tasks and actors. Results follow the order of the ids, and an unknown id is never an error.
class client {
public:
  /// Refers to nothing.
  client() = default;

  const summary& info() const;
  int shard_count() const;

  std::int64_t node_count() const { return info().nodes; }
  std::int64_t edge_count() const { return info().edges; }
  /// Throws `input_error` if `types` is empty.
  std::int64_t node_count(const type_set& types) const;
  std::int64_t edge_count(const type_set& types) const;

  /// `[N, sum of widths]`: dense features side by side, each cut or padded with zeros to its width. What a
  /// node lacks is zeros. Throws `input_error` unless a feature is dense and of type `T`, except that
  /// `uint8_t` reads the bytes of any.
  template <element T>
  tensor<T> node_features(const node_ids& nodes, const feature_list& features) const {
    return node_features(nodes, features, dtype_of<T>).template as<T>();
  }
  any_tensor node_features(const node_ids& nodes, const feature_list& features, dtype type) const;

  neighbor_list neighbors(const node_ids& nodes) const;
  neighbor_list neighbors(const node_ids& nodes, const type_set& edge_types) const;

  /// Draws `size` nodes, in random order, from all that have one of `types`. Throws `input_error` if those
  /// cannot supply them.
  node_sample sample_nodes(number<std::int64_t> size, const type_set& types,
                           const sample_options& options = {}) const;

  explicit operator bool() const { return link_ != nullptr; }

private:
  friend codec<client>;
  struct link;

  const internal::catalog& catalog() const;

  std::shared_ptr<link> link_;
};

struct load_options {
  /// 0 means the number given to `convert`. A graph has 64 buckets, so no more than 64 shards start.
  number<int> shards = 0;
  /// After this long, a query throws a `timeout_error` that names the late shard.
  std::chrono::milliseconds timeout = std::chrono::seconds{60};
};

/// Serves a folder that `convert` wrote from shard actors, spread over the nodes, each of which must see it
/// at the same path. Returns when all are ready. Throws `input_error` naming a missing or damaged file.
[[nodiscard]] client load(const std::filesystem::path& folder, const load_options& options = {});

}  // namespace troupe::graph

template <>
struct troupe::codec<troupe::graph::client> {
  static detail::object encode(const graph::client& graph);
  static graph::client decode(detail::object catalog);
};
