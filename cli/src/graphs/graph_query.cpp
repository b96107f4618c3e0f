#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "graphs/graph.hpp"
#include "troupe/detail/datasets/dtypes.hpp"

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

class answerer {
public:
  answerer(const graph::client& g, const graph_query& query)
      : g_{g},
        query_{query},
        types_{query.edge_types.empty() ? graph::type_set{graph::all_types}
                                        : graph::type_set{query.edge_types}},
        times_{query.timestamp ? graph::timestamps{*query.timestamp} : graph::timestamps{}} {}

  json about(std::int64_t id, std::size_t position) const {
    json line{{"id", ids(std::vector{id})[0]}};
    const graph::sampling_seed seed =
        query_.seed ? graph::sampling_seed{*query_.seed + position} : std::nullopt;
    if (query_.what == "node") {
      line.update({{"type", g_.node_types({id})[0]},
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
    return g_.info().has_names ? json(g_.node_names(nodes)) : list_of(nodes.values());
  }

  json edges(const auto& found) const {
    const auto filled = [&](const any_tensor& all) {
      return all.reshape({all.size()}).slice(0, std::min<std::int64_t>(found.counts[0], all.size()));
    };
    json columns{{"neighbors", ids(filled(found.ids))}, {"weights", list_of(filled(found.weights))}};
    if (found.types.size() == found.ids.size()) columns["types"] = list_of(filled(found.types));
    if (found.created.size() > 0) columns["created"] = list_of(filled(found.created));
    return columns;
  }

  json features(std::int64_t id) const {
    json all = json::object();
    for (const graph::feature_info& form : g_.info().node_features) {
      const std::string key = std::to_string(form.id);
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
    const tensor<std::int64_t> ids =
        query.ids.empty()    ? g.sample_nodes(1, graph::all_types, {graph::sampling::uniform, seed}).ids
        : g.info().has_names ? graph::ids_of(query.ids)
                             : graph::node_ids{query.ids}.values();
    const answerer answers{g, query};
    for (std::size_t i = 0; i < ids.size(); ++i) {
      json line = answers.about(ids[i], i);
      if (g.info().has_names && !query.ids.empty())
        line["id"] = query.ids[i];  // An unknown node has no stored name.
      fmt::print("{}\n", line.dump(-1, ' ', false, json::error_handler_t::replace));
    }
  });
  return 0;
}

}  // namespace troupe::cli
