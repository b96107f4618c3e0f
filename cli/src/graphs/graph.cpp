#include "graphs/graph.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "troupe/cluster.hpp"

namespace troupe::cli {
namespace {

using json = nlohmann::ordered_json;

bool is_folder(const graph_target& target) {
  return target.name.find('/') != std::string::npos || std::filesystem::exists(target.name);
}

cluster join(const graph_target& target, bool needs_cluster) {
  return detail::init_program(
      {.arguments = {target.command.begin(), target.command.end()}, .is_command = true},
      {.address = needs_cluster && target.address.empty() ? "auto" : target.address});
}

json to_json(const std::vector<graph::feature_info>& features) {
  constexpr std::array kinds{"dense", "sparse", "string", "untyped"};
  json all = json::array();
  for (const graph::feature_info& each : features) {
    all.push_back({{"id", each.id},
                   {"name", each.name},
                   {"kind", kinds.at(static_cast<std::size_t>(each.kind))},
                   {"dtype", name_of(each.type)},
                   {"dimensions", each.dimensions},
                   {"width", each.width},
                   {"versioned", each.versioned}});
  }
  return all;
}

json to_json(const std::vector<graph::type_info>& types, const graph::summary& graph) {
  json all = json::array();
  for (const graph::type_info& each : types) {
    all.push_back({{"type", each.type},
                   {"name", each.name.empty() ? "" : name_of(each, graph)},
                   {"count", each.count},
                   {"features", to_json(each.features)}});
  }
  return all;
}

json to_json(const graph::summary& graph) {
  return {{"nodes", graph.nodes},
          {"edges", graph.edges},
          {"temporal", graph.temporal},
          {"has_names", graph.has_names},
          {"node_types", to_json(graph.node_types, graph)},
          {"edge_types", to_json(graph.edge_types, graph)},
          {"node_features", to_json(graph.node_features)},
          {"edge_features", to_json(graph.edge_features)}};
}

std::string layout_of(const graph::client& g) {
  return fmt::format("shards: {}, with {} replica{} each", g.shard_count(), g.replica_count(),
                     g.replica_count() == 1 ? "" : "s");
}

}  // namespace

void with_graph(const graph_target& target, const std::function<void(const graph::client&)>& use) {
  const bool is_named = !is_folder(target);
  std::optional<cluster> joined;
  graph::client found;
  try {
    joined.emplace(join(target, is_named));
    found = is_named ? graph::find(target.name) : graph::load(target.name, {.shards = 1});
  } catch (const error& cause) {
    if (!is_named) throw;
    throw error{fmt::format("there is no folder '{}', and {}", target.name, cause.what())};
  }
  use(found);
}

int convert_graph(const std::string& input, const std::string& output,
                  const graph::convert_options& options) {
  const graph::summary converted = graph::convert(input, output, options);
  fmt::print("Wrote {}\n{}\n", output, to_string(converted));
  return 0;
}

int describe_graph(const graph_target& target, bool check, bool as_json) {
  if (is_folder(target)) {
    const graph::summary stored = graph::info(target.name, {.check = check});
    fmt::print("{}\n", as_json ? to_json(stored).dump(2) : to_string(stored));
    return 0;
  }
  if (check)
    throw input_error{fmt::format("--check takes a folder, and there is none named '{}'", target.name)};
  with_graph(target, [&](const graph::client& g) {
    json served = to_json(g.info());
    served.update({{"shards", g.shard_count()}, {"replicas", g.replica_count()}});
    fmt::print("{}\n", as_json ? served.dump(2) : to_string(g.info()) + '\n' + layout_of(g));
  });
  return 0;
}

int serve_graph(const graph_target& target, const std::string& folder, const graph::load_options& options) {
  const cluster joined = join(target, true);
  if (target.name.find('/') != std::string::npos)
    throw input_error{
        fmt::format("'{}' cannot be a graph's name; the name comes before the folder", target.name)};
  const graph::client g = graph::serve(target.name, folder, options);
  fmt::print("Serving {}\n{}\n{}\n", target.name, to_string(g.info()), layout_of(g));
  return 0;
}

int stop_graph(const graph_target& target) {
  const cluster joined = join(target, true);
  graph::stop(target.name);
  fmt::print("Stopped {}\n", target.name);
  return 0;
}

}  // namespace troupe::cli
