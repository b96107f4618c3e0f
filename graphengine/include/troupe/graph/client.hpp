#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "troupe/codec.hpp"
#include "troupe/detail/value.hpp"
#include "troupe/errors.hpp"
#include "troupe/graph/results.hpp"
#include "troupe/graph/sampling.hpp"
#include "troupe/graph/summary.hpp"

namespace troupe::graph {
namespace internal {
class link;

/// All that travels of a client.
struct client_state {
  detail::object stored{};  ///< The graph's catalog. For a served graph it only spares asking the head.
  std::string name{};       ///< Of a served graph.
  std::string version{};    ///< Of a snapshot.
};

}  // namespace internal

/// A handle to a loaded graph, which lives while any process holds a handle. It is cheap to copy and to pass
/// to tasks and actors. Results follow the order of the ids, and an unknown id is never an error.
class client {
public:
  client() = default;

  const summary& info() const;
  int shard_count() const;
  int replica_count() const;
  /// Equal for graphs that have the same files.
  std::string version() const;

  /// A client that keeps to this version when another is served under the name, for a sample of several
  /// calls. Its queries throw `input_error` once it has gone unused for five minutes after that.
  [[nodiscard]] client snapshot() const;
  /// The graph with each edge turned round, and without its nodes. Converts that on this machine, unless it
  /// has.
  [[nodiscard]] client reversed() const;

  /// The ids by which the graph knows the nodes of a type that have these ids of their own.
  tensor<std::int64_t> ids_of(const std::string& node_type, const node_ids& own_ids) const;
  tensor<std::int64_t> ids_of_names(const std::string& node_type,
                                    const std::vector<std::string>& own_ids) const;
  /// The inverse of `ids_of`. An own id that is text stays the graph's id: see `node_names`.
  tensor<std::int64_t> own_ids(const node_ids& nodes) const;

  /// Every node of some types, in ascending order.
  tensor<std::int64_t> all_nodes(const type_set& types = all_types) const;
  /// Every edge of some types, in no set order: `[N, 3]`, rows of source, target and type.
  tensor<std::int64_t> all_edges(const type_set& types = all_types) const;

  /// Throws `input_error` if `types` is empty.
  std::int64_t node_count(const type_set& types = all_types) const;
  std::int64_t edge_count(const type_set& types = all_types) const;

  /// -1 for an id that is no node.
  tensor<std::int32_t> node_types(const node_ids& nodes) const;
  /// The text that each id stands for, or else the digits of its own id.
  std::vector<std::string> node_names(const node_ids& nodes) const;

  tensor<std::uint64_t> neighbor_count(const node_ids& nodes, const type_set& edge_types = all_types,
                                       const timestamps& times = {}) const;
  neighbor_list neighbors(const node_ids& nodes, const type_set& edge_types = all_types,
                          const timestamps& times = {}) const;

  // A feature is never converted: reading it as another kind or dtype throws `input_error`, except that
  // `uint8` reads the bytes of any. Of repeated edges, the first is read.

  /// `[N, sum of widths]`: dense features side by side, cut or zero-padded to their widths. Absent means 0.
  any_tensor node_features(const node_ids& nodes, const feature_list& features, dtype type,
                           const timestamps& times = {}) const;
  any_tensor edge_features(const edge_ids& edges, const feature_list& features, dtype type,
                           const timestamps& times = {}) const;
  template <element T>
  tensor<T> node_features(const node_ids& nodes, const feature_list& features,
                          const timestamps& times = {}) const {
    return node_features(nodes, features, dtype_of<T>, times).template as<T>();
  }
  template <element T>
  tensor<T> edge_features(const edge_ids& edges, const feature_list& features,
                          const timestamps& times = {}) const {
    return edge_features(edges, features, dtype_of<T>, times).template as<T>();
  }

  std::vector<sparse_values> node_sparse_features(const node_ids& nodes, const std::vector<int>& features,
                                                  dtype type, const timestamps& times = {}) const;
  std::vector<sparse_values> edge_sparse_features(const edge_ids& edges, const std::vector<int>& features,
                                                  dtype type, const timestamps& times = {}) const;

  /// Text, or dense features at their own lengths.
  string_values node_string_features(const node_ids& nodes, const std::vector<int>& features,
                                     dtype type = dtype::uint8, const timestamps& times = {}) const;
  string_values edge_string_features(const edge_ids& edges, const std::vector<int>& features,
                                     dtype type = dtype::uint8, const timestamps& times = {}) const;

  /// Draws `size` nodes of `types`, in random order. Throws `input_error` if there are too few to draw from.
  node_sample sample_nodes(number<std::int64_t> size, const type_set& types = all_types,
                           const sample_options& options = {}) const;
  /// Like `sample_nodes`, for edges: `[size, 3]`, rows of source, target and type.
  tensor<std::int64_t> sample_edges(number<std::int64_t> size, const type_set& types = all_types,
                                    const sample_options& options = {}) const;

  neighbor_sample sample_neighbors(const node_ids& nodes, const type_set& edge_types = all_types,
                                   const neighbor_options& options = {}) const;

  /// Hop `h` samples `fanouts[h]` neighbours, or with -1 takes all, of every node that has been reached.
  subgraph sample_subgraph(const node_ids& seeds, const fanout_list& fanouts,
                           const subgraph_options& options = {}) const;

  /// `[N, length + 1]`: node2vec walks, which start at `nodes` and stop early at a node with no out-edge.
  tensor<std::int64_t> random_walk(const node_ids& nodes, const type_set& edge_types,
                                   number<std::int64_t> length, const walk_options& options = {}) const;

  /// `[N, count]`: for each node, other nodes that it has no edge to, with replacement. A slot holds the
  /// default if 64 draws found no such node.
  tensor<std::int64_t> sample_negatives(const node_ids& nodes, number<std::int64_t> count,
                                        const negative_options& options = {}) const;

  explicit operator bool() const { return link_ != nullptr; }

private:
  friend codec<client>;

  /// Runs `ask` on one version of the graph, and again on the next if that is replaced meanwhile.
  template <class Ask>
  auto with_router(const Ask& ask) const;

  std::shared_ptr<internal::link> link_;
};

}  // namespace troupe::graph

template <>
struct troupe::codec<troupe::graph::client> {
  static graph::internal::client_state encode(const graph::client& graph);
  static graph::client decode(graph::internal::client_state state);
};
