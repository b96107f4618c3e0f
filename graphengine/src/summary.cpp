#include "troupe/graph/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

namespace troupe::graph {
namespace {

/// Appends a line such as `node types: 0 (140), 1 (500)`, unless there is nothing to list.
template <class Item, class Print>
void append_line(std::string& text, std::string_view title, const std::vector<Item>& items, Print print) {
  constexpr std::size_t shown_max = 10;
  if (items.empty()) return;
  text += fmt::format("\n{}: {}", title, print(items[0]));
  for (std::size_t i = 1; i < items.size() && i < shown_max; ++i) text += ", " + print(items[i]);
  if (items.size() > shown_max) text += fmt::format(" and {} more", items.size() - shown_max);
}

}  // namespace

std::string to_string(const feature_info& feature) {
  const std::string_view prefix = feature.versioned ? "versioned " : "";
  if (feature.kind == feature_kind::string) return fmt::format("string[{}]", feature.width);
  if (feature.kind == feature_kind::untyped) return fmt::format("{}untyped bytes[{}]", prefix, feature.width);
  std::string values = fmt::format("{}{}[{}]", prefix, name_of(feature.type), feature.width);
  if (feature.kind == feature_kind::dense) return values;
  return fmt::format("sparse {} in {} dimension{}", values, feature.dimensions,
                     feature.dimensions == 1 ? "" : "s");
}

std::string name_of(const type_info& type, const summary& graph) {
  std::string name = type.name.empty() ? std::to_string(type.type) : type.name;
  if (type.source_type < 0) return name;
  const auto end = [&](std::int32_t number) {
    return std::ranges::lower_bound(graph.node_types, number, {}, &type_info::type)->name;
  };
  return fmt::format("{}__{}__{}", end(type.source_type), name, end(type.target_type));
}

std::string to_string(const summary& graph) {
  const auto type = [&](const type_info& t) { return fmt::format("{} ({})", name_of(t, graph), t.count); };
  const auto feature = [](const feature_info& f) {
    return fmt::format("{} ({})", f.name.empty() ? std::to_string(f.id) : f.name, to_string(f));
  };
  std::string text = fmt::format("{} node{}, {} edge{}", graph.nodes, graph.nodes == 1 ? "" : "s",
                                 graph.edges, graph.edges == 1 ? "" : "s");
  if (graph.temporal) text += ", with times";
  if (graph.has_names) text += ", with text ids";
  append_line(text, "node types", graph.node_types, type);
  append_line(text, "edge types", graph.edge_types, type);
  if (graph.has_ids_per_type) {
    for (const auto* types : {&graph.node_types, &graph.edge_types}) {
      for (const type_info& each : *types)
        append_line(text, "features of " + name_of(each, graph), each.features, feature);
    }
    return text;
  }
  append_line(text, "node features", graph.node_features, feature);
  append_line(text, "edge features", graph.edge_features, feature);
  return text;
}

std::ostream& operator<<(std::ostream& out, const summary& graph) {
  return out << to_string(graph);
}

}  // namespace troupe::graph
