// Between the ids that a node type has of its own, and the graph's.

#include <fmt/core.h>

#include "client/link.hpp"
#include "client/names.hpp"
#include "convert/numbers.hpp"
#include "format/typed_ids.hpp"

namespace troupe::graph {
namespace {

using namespace internal;

id_space space_of(const summary& graph, const std::string& node_type) {
  const auto type = static_cast<std::int32_t>(node_filter(graph, node_type)->front());
  return graph.has_ids_per_type ? id_space{type} : id_space{};
}

std::int64_t id_in(id_space space, std::int64_t own) {
  if (own < 0) return own;
  const std::optional<std::int64_t> plain = space.id_of(own);
  return plain ? *plain : space.hashed(std::to_string(own));
}

bool is_hashed(std::int64_t id) {
  return id >= hashed_id_flag;
}

std::int64_t own_part(const summary& graph, std::int64_t id) {
  return graph.has_ids_per_type && id >= 0 && !is_hashed(id) ? id & own_id_max : id;
}

/// Empty for an id that stands for no text.
std::vector<std::string> stored_names(const router& routes, const node_ids& nodes) {
  items asked = routes.items_for(nodes);
  if (!routes.info().has_names) return std::vector<std::string>(asked.size());
  asked.features = integers::from(std::vector<std::int64_t>(asked.size(), name_feature));
  const auto [columns, counts] = routes.ask(asked, bytes_query{});
  return string_values{columns[0], numbers_of(*counts)}.strings();
}

}  // namespace

tensor<std::int64_t> client::ids_of(const std::string& node_type, const node_ids& own_ids) const {
  const id_space space = space_of(info(), node_type);
  return numbers_of(own_ids.values(), [&](std::int64_t own, std::size_t) { return id_in(space, own); });
}

tensor<std::int64_t> client::ids_of_names(const std::string& node_type,
                                          const std::vector<std::string>& own_ids) const {
  const id_space space = space_of(info(), node_type);
  return numbers_of(own_ids, [&](const std::string& own, std::size_t) {
    const std::optional<std::int64_t> number = parse_plain_id(own);
    return number ? id_in(space, *number) : space.hashed(own);
  });
}

tensor<std::int64_t> client::own_ids(const node_ids& nodes) const {
  return with_router([&](const router& routes) {
    const integers& ids = nodes.values();
    const bool needs_names = routes.info().has_ids_per_type && std::ranges::any_of(ids, is_hashed);
    const std::vector<std::string> names =
        needs_names ? stored_names(routes, nodes) : std::vector<std::string>{};
    return numbers_of(ids, [&](std::int64_t id, std::size_t at) {
      return needs_names && is_hashed(id) ? parse_plain_id(names[at]).value_or(id)
                                          : own_part(routes.info(), id);
    });
  });
}

std::vector<std::string> client::node_names(const node_ids& nodes) const {
  return with_router([&](const router& routes) {
    std::vector<std::string> names = stored_names(routes, nodes);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i].empty()) names[i] = std::to_string(own_part(routes.info(), nodes.values()[i]));
    }
    return names;
  });
}

}  // namespace troupe::graph
