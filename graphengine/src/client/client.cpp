#include "troupe/graph/client.hpp"

#include <mutex>

#include "client/router.hpp"

namespace troupe::graph {
namespace {

std::int64_t count_of(const std::vector<type_info>& present, const type_set& types) {
  if (!types.is_all() && types.values().empty()) throw input_error{"the list of types to count is empty"};
  std::int64_t count = 0;
  for (const type_info& each : present) count += types.contains(each.type) ? each.count : 0;
  return count;
}

}  // namespace

/// The catalog is fetched by the first query, so that a process that only passes a client on never waits.
struct client::link {
  detail::object stored;
  std::mutex mutex;
  std::optional<internal::router> routes;
};

const internal::router& client::router() const {
  if (!link_) throw input_error{"this graph client is empty: it was default-constructed or moved from"};
  std::unique_lock lock{link_->mutex};
  if (!link_->routes) {
    lock.unlock();  // No lock is held across a wait. Threads that race here fetch the same value.
    auto fetched = ref<internal::catalog>{link_->stored}.get(std::chrono::seconds{60});
    lock.lock();
    if (!link_->routes) link_->routes.emplace(std::move(fetched), detail::id_of(link_->stored));
  }
  return *link_->routes;
}

const summary& client::info() const {
  return router().info();
}

int client::shard_count() const {
  return static_cast<int>(router().known().shards.size());
}

int client::replica_count() const {
  return static_cast<int>(router().known().shards.front().size());
}

std::int64_t client::node_count(const type_set& types) const {
  return count_of(info().node_types, types);
}

std::int64_t client::edge_count(const type_set& types) const {
  return count_of(info().edge_types, types);
}

tensor<std::int32_t> client::node_types(const node_ids& nodes) const {
  return router().ask({nodes.values()}, internal::node_type_query{}).columns[0].as<std::int32_t>();
}

tensor<std::uint64_t> client::neighbor_count(const node_ids& nodes, const type_set& edge_types,
                                             const timestamps& times) const {
  const internal::degree_query what{internal::filter_of(edge_types)};
  return router().ask(router().items_for(nodes, times), what).columns[0].as<std::uint64_t>();
}

neighbor_list client::neighbors(const node_ids& nodes, const type_set& edge_types,
                                const timestamps& times) const {
  using enum internal::edge_details;
  const internal::neighbor_query what{internal::filter_of(edge_types),
                                      info().temporal ? with_times : weights_and_types};
  const auto [columns, counts] = router().ask(router().items_for(nodes, times), what);
  return {columns[0].as<std::int64_t>(), columns[1].as<float>(), columns[2].as<std::int32_t>(), *counts,
          info().temporal ? columns[3].as<std::int64_t>() : internal::integers{}};
}

}  // namespace troupe::graph

namespace troupe {

detail::object codec<graph::client>::encode(const graph::client& graph) {
  return graph ? graph.link_->stored : nullptr;
}

graph::client codec<graph::client>::decode(detail::object catalog) {
  graph::client graph;
  if (catalog) {
    graph.link_ = std::make_shared<graph::client::link>();
    graph.link_->stored = std::move(catalog);
  }
  return graph;
}

}  // namespace troupe
