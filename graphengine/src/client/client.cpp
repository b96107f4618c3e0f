#include "troupe/graph/client.hpp"

#include <mutex>

#include "client/catalog.hpp"

namespace troupe::graph {
namespace {

std::int64_t count_of(const std::vector<type_info>& present, const type_set& types) {
  if (types.values().empty()) throw input_error{"the list of types to count is empty"};
  std::int64_t count = 0;
  for (const type_info& each : present) count += types.contains(each.type) ? each.count : 0;
  return count;
}

}  // namespace

/// The catalog is fetched by the first query, so that a process that only passes a client on never waits.
struct client::link {
  detail::object stored;
  std::mutex mutex;
  std::optional<internal::catalog> fetched;
};

const internal::catalog& client::catalog() const {
  if (!link_) throw input_error{"this graph client is empty: it was default-constructed or moved from"};
  std::unique_lock lock{link_->mutex};
  if (!link_->fetched) {
    lock.unlock();  // No lock is held across a wait. Threads that race here fetch the same value.
    auto fetched = ref<internal::catalog>{link_->stored}.get(std::chrono::seconds{60});
    lock.lock();
    if (!link_->fetched) link_->fetched = std::move(fetched);
  }
  return *link_->fetched;
}

const summary& client::info() const {
  return catalog().info;
}

int client::shard_count() const {
  return static_cast<int>(catalog().shards.size());
}

std::int64_t client::node_count(const type_set& types) const {
  return count_of(info().node_types, types);
}

std::int64_t client::edge_count(const type_set& types) const {
  return count_of(info().edge_types, types);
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
