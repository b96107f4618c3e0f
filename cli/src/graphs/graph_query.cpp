#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "graphs/graph.hpp"
#include "troupe/detail/datasets/dtypes.hpp"
#include "troupe/detail/formats/cells.hpp"

namespace troupe::cli {
namespace {

using json = nlohmann::ordered_json;

/// Keeps the float's shortest digits, which widening to a `double` would lose.
json number_of(float number) {
  return std::isfinite(number) ? json::parse(fmt::format("{}", number)) : json{};
}
json number_of(auto number) {
  return number;
}

json list_of(const any_tensor& numbers) {
  json list = json::array();
  detail::datasets::with_elements(numbers, [&](const auto all) {
    for (const auto each : all) list.push_back(number_of(each));
  });
  return list;
}

bool is_number(const std::string& text) {
  return !text.empty() && text.find_first_not_of("-0123456789") == std::string::npos;
}

graph::type_set types_of(const std::vector<std::string>& given) {
  if (given.empty()) return graph::all_types;
  if (std::ranges::all_of(given, is_number)) return graph::node_ids{given}.values();
  return given;
}

/// Its name, or else its number.
json label_of(std::int32_t type, const std::vector<graph::type_info>& types, const graph::summary& graph) {
  const auto found = std::ranges::find(types, type, &graph::type_info::type);
  return found == types.end() || found->name.empty() ? json(type) : json(name_of(*found, graph));
}

/// Where each node type has ids of its own, a node is written `TYPE:ID`.
std::int64_t parse_node(const graph::client& g, const std::string& text) {
  const graph::summary& graph = g.info();
  if (!graph.has_ids_per_type)
    return graph.has_names ? graph::id_of(text) : graph::node_ids{text}.values()[0];
  for (const graph::type_info& each : graph.node_types) {
    if (text.starts_with(each.name + ':'))
      return g.ids_of_names(each.name, {text.substr(each.name.size() + 1)})[0];
  }
  throw input_error{
      fmt::format("each node type of this graph has ids of its own, so '{0}' needs its type, as in '{1}:{0}'",
                  text, graph.node_types.at(0).name)};
}

std::int64_t time_in(const std::string& text) {
  std::int64_t number = 0;
  const char* const last = text.data() + text.size();
  if (const auto [end, problem] = std::from_chars(text.data(), last, number);
      end == last && problem == std::errc{})
    return number;
  if (const auto date = detail::formats::parse_moment(text, "")) return date->seconds();
  throw input_error{
      fmt::format("--timestamp takes a whole number or a date such as 2020-03-31, not '{}'", text)};
}

class answerer {
public:
  answerer(const graph::client& g, const graph_query& query)
      : g_{g},
        query_{query},
        types_{types_of(query.edge_types)},
        times_{query.timestamp ? graph::timestamps{time_in(*query.timestamp)} : graph::timestamps{}} {}

  json about(std::int64_t id, std::size_t position) const {
    json line{{"id", ids(std::vector{id})[0]}};
    const graph::sampling_seed seed =
        query_.seed ? graph::sampling_seed{*query_.seed + position} : std::nullopt;
    if (query_.what == "node") {
      line.update({{"type", label_of(g_.node_types({id})[0], g_.info().node_types, g_.info())},
                   {"degree", g_.neighbor_count({id}, types_, times_)[0]},
                   {"features", features(id)}});
    } else if (query_.what == "neighbors") {
      line.update(edges(g_.neighbors({id}, types_, times_)));
    } else if (query_.what == "sample") {
      const auto strategy = static_cast<graph::sampling>(std::ranges::find(strategy_names, query_.strategy) -
                                                         strategy_names.begin());
      line.update(edges(g_.sample_neighbors({id}, types_, {query_.count, strategy, seed, times_})));
    } else {
      const auto walk = g_.random_walk({id}, types_, query_.count, {.seed = seed, .timestamps = times_});
      line["walk"] = ids(std::span{walk.begin(), std::ranges::find(walk, -1)});
    }
    return line;
  }

private:
  json ids(const graph::node_ids& nodes) const {
    const graph::summary& graph = g_.info();
    if (!graph.has_ids_per_type)
      return graph.has_names ? json(g_.node_names(nodes)) : list_of(nodes.values());
    std::vector<std::string> names = g_.node_names(nodes);
    const tensor<std::int32_t> types = g_.node_types(nodes);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto type = std::ranges::find(graph.node_types, types[i], &graph::type_info::type);
      if (type != graph.node_types.end()) names[i].insert(0, type->name + ':');
    }
    return names;
  }

  json edges(const auto& found) const {
    const auto filled = [&](const any_tensor& all) {
      return all.reshape({all.size()}).slice(0, std::min<std::int64_t>(found.counts[0], all.size()));
    };
    json columns{{"neighbors", ids(filled(found.ids))}, {"weights", list_of(filled(found.weights))}};
    if (found.types.size() == found.ids.size()) {
      for (json& type : columns["types"] = list_of(filled(found.types)))
        type = label_of(type.get<std::int32_t>(), g_.info().edge_types, g_.info());
    }
    if (found.created.size() > 0) columns["created"] = list_of(filled(found.created));
    return columns;
  }

  json features(std::int64_t id) const {
    json all = json::object();
    for (const graph::feature_info& form : g_.info().node_features) {
      const std::string key = form.name.empty() ? std::to_string(form.id) : form.name;
      if (all.contains(key)) continue;  // `uint8` would read it again, as bytes.
      const auto forms = std::ranges::count(g_.info().node_features, form.id, &graph::feature_info::id);
      try {
        if (json found = value(id, form); !found.is_null()) all[key] = std::move(found);
      } catch (const input_error&) {
        if (forms == 1) throw;  // Otherwise this node has the feature in another form.
      }
    }
    return all;
  }

  json value(std::int64_t id, const graph::feature_info& form) const {
    if (form.versioned && !query_.timestamp) return "(has versions: give --timestamp)";
    if (form.kind == graph::feature_kind::sparse) {
      const graph::sparse_values sparse = g_.node_sparse_features({id}, {form.id}, form.type, times_).front();
      json coordinates = json::array();
      for (std::int64_t entry = 0; entry < sparse.indices.shape()[0]; ++entry)
        coordinates.emplace_back(list_of(sparse.indices.slice(entry, entry + 1))).erase(0);
      return coordinates.empty() ? json{}
                                 : json{{"coordinates", coordinates}, {"values", list_of(sparse.values)}};
    }
    const graph::string_values found = g_.node_string_features({id}, {form.id}, form.type, times_);
    if (found.values.size() == 0) return {};
    return form.kind == graph::feature_kind::string ? json(found.strings().front()) : list_of(found.values);
  }

  const graph::client& g_;
  const graph_query& query_;
  graph::type_set types_;
  graph::timestamps times_;
};

}  // namespace

int query_graph(const graph_target& target, const graph_query& query) {
  with_graph(target, [&](const graph::client& g) {
    const auto seed = query.seed ? graph::sampling_seed{*query.seed} : std::nullopt;
    std::vector<std::int64_t> ids;
    ids.reserve(query.ids.size());
    for (const std::string& each : query.ids) ids.push_back(parse_node(g, each));
    if (ids.empty()) ids = {g.sample_nodes(1, graph::all_types, {graph::sampling::uniform, seed}).ids[0]};
    const answerer answers{g, query};
    for (std::size_t i = 0; i < ids.size(); ++i) {
      json line = answers.about(ids[i], i);
      if (line["id"].is_string() && !query.ids.empty())
        line["id"] = query.ids[i];  // An unknown node has no stored name.
      fmt::print("{}\n", line.dump(-1, ' ', false, json::error_handler_t::replace));
    }
  });
  return 0;
}

}  // namespace troupe::cli
