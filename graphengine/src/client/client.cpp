#include "troupe/graph/client.hpp"

#include "client/link.hpp"
#include "client/names.hpp"

namespace troupe::graph {
namespace {

using namespace internal;

std::int64_t count_of(const std::vector<type_info>& present, const type_filter& types) {
  if (types && types->empty()) throw input_error{"the list of types to count is empty"};
  std::int64_t count = 0;
  for (const type_info& each : present) count += admits(types, each.type) ? each.count : 0;
  return count;
}

}  // namespace

const summary& client::info() const {
  return *with_router([&](const router& routes) { return &link_->keep(routes); });
}

int client::shard_count() const {
  return with_router(
      [](const router& routes) { return static_cast<int>(routes.view().known.layout.shard_count); });
}

int client::replica_count() const {
  return with_router(
      [](const router& routes) { return static_cast<int>(routes.view().replicas.front().servers.size()); });
}

std::string client::version() const {
  return with_router([](const router& routes) { return routes.view().version; });
}

client client::snapshot() const {
  return with_router([&](const router& routes) {
    if (!routes.view().is_served() || !link_->state().version.empty()) return *this;
    routes.begin_snapshot();
    return codec<client>::decode(link_->state_of_snapshot(routes));
  });
}

std::int64_t client::node_count(const type_set& types) const {
  return with_router([&](const router& routes) {
    return count_of(routes.info().node_types, node_filter(routes.info(), types));
  });
}

std::int64_t client::edge_count(const type_set& types) const {
  return with_router([&](const router& routes) {
    return count_of(routes.info().edge_types, edge_filter(routes.info(), types));
  });
}

tensor<std::int32_t> client::node_types(const node_ids& nodes) const {
  return with_router([&](const router& routes) {
    return routes.ask(routes.items_for(nodes), node_type_query{}).columns[0].as<std::int32_t>();
  });
}

tensor<std::uint64_t> client::neighbor_count(const node_ids& nodes, const type_set& edge_types,
                                             const timestamps& times) const {
  return with_router([&](const router& routes) {
    const degree_query what{edge_filter(routes.info(), edge_types)};
    return routes.ask(routes.items_for(nodes, times), what).columns[0].as<std::uint64_t>();
  });
}

neighbor_list client::neighbors(const node_ids& nodes, const type_set& edge_types,
                                const timestamps& times) const {
  return with_router([&](const router& routes) -> neighbor_list {
    const bool has_times = routes.info().temporal;
    const edge_query what{edge_filter(routes.info(), edge_types),
                          has_times ? edge_details::with_times : edge_details::weights_and_types};
    const auto [columns, counts] = routes.ask(routes.items_for(nodes, times), what);
    return {columns[0].as<std::int64_t>(), columns[1].as<float>(), columns[2].as<std::int32_t>(), *counts,
            has_times ? columns[3].as<std::int64_t>() : integers{}};
  });
}

}  // namespace troupe::graph

namespace troupe {

graph::internal::client_state codec<graph::client>::encode(const graph::client& graph) {
  return graph ? graph.link_->state() : graph::internal::client_state{};
}

graph::client codec<graph::client>::decode(graph::internal::client_state state) {
  graph::client graph;
  if (state.stored || !state.name.empty())
    graph.link_ = std::make_shared<graph::internal::link>(std::move(state));
  return graph;
}

}  // namespace troupe
