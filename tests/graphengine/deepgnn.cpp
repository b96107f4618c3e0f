// Answers that were worked out independently of troupe: DeepGNN's golden graphs, and Cora.

#include <nlohmann/json.hpp>
#include <numeric>

#include "graphengine/helpers.hpp"

namespace {

using namespace troupe::graph;
using namespace troupe::test;
using nlohmann::json;
using ids = std::vector<std::int64_t>;

template <class T>
json as_json(T value) {
  return value;
}

json as_json(troupe::float16 value) {
  const int exponent = value.bits >> 10 & 31;
  const double size = std::ldexp((value.bits & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return value.bits >> 15 ? -size : size;
}

template <class... Elements>
json rows_of(const troupe::any_tensor& matrix) {
  json rows = json::array();
  const auto fill = [&](const auto& typed) {
    for (std::size_t i = 0; i < typed.size(); ++i) rows[i / typed.shape()[1]].push_back(as_json(typed[i]));
  };
  ((matrix.type() == troupe::dtype_of<Elements> ? fill(matrix.as<Elements>()) : void()), ...);
  return rows;
}

json features(const client& g, const json& args) {
  return rows_of<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                 std::uint32_t, std::uint64_t, troupe::float16, float, double>(
      g.node_features(args["nodes"].get<ids>(), args["features"].get<std::vector<std::pair<int, int>>>(),
                      troupe::dtype_named(args["dtype"].get<std::string>()).value()));
}

json neighbors(const client& g, const json& args) {
  const neighbor_list found = g.neighbors(args["nodes"].get<ids>(), args["edge_types"].get<ids>());
  json nodes = json::array();
  for (std::size_t edge = 0; const std::uint64_t count : found.counts) {
    json& rows = nodes.emplace_back(json::array());
    for (; rows.size() < count; ++edge)
      rows.push_back({found.ids[edge], found.types[edge], found.weights[edge]});
  }
  return nodes;
}

/// Returns false for a kind of query that the client does not offer.
bool check_query(const client& g, const std::string& op, const json& args, const json& expected) {
  if (op == "node_count") {
    CHECK(expected == g.node_count(args["types"].get<ids>()));
  } else if (op == "edge_count") {
    CHECK(expected == g.edge_count(args["types"].get<ids>()));
  } else if (op == "node_features") {
    CHECK(features(g, args).dump() == expected.dump());
  } else if (op == "neighbors") {
    CHECK(neighbors(g, args).dump() == expected.dump());
  } else if (op == "sample_nodes") {
    const sampling strategy = args["strategy"] == "weighted" ? sampling::weighted : sampling::uniform;
    check_distribution(g.sample_nodes(20'000, args["types"].get<ids>(), {strategy, 1}).ids,
                       expected.get<std::map<std::int64_t, double>>());
  } else {
    return false;
  }
  return true;
}

}  // namespace

TEST_CASE("the golden graphs give their expected answers on 1, 2 and 5 shards") {
  const auto goldens = test_data("deepgnn");
  if (!goldens) return;
  int checked = 0;
  for (const auto& entry : std::filesystem::directory_iterator{*goldens}) {
    if (!entry.is_directory()) continue;
    const json golden = json::parse(read_file(entry.path() / "expected.json"));
    if (!golden["watermark"].is_null() || !golden["edgelist_options"].empty()) continue;
    const converted graph{read_file(entry.path() / golden["inputs"]["edgelist"].get<std::string>())};
    for (const int shards : {1, 2, 5}) {
      const client g = load(graph.path, {.shards = shards});
      for (const json& query : golden["queries"]) {
        CAPTURE(entry.path(), shards, query["op"], query["args"].dump());
        checked += check_query(g, query["op"], query["args"], query["expect"]) ? 1 : 0;
      }
    }
  }
  CHECK(checked > 150);
}

TEST_CASE("Cora has its known nodes, labels, words and citations") {
  const auto input = test_data("cora/deepgnn/graph.csv.xz");
  if (!input) return;
  const scratch_folder scratch;
  CHECK(to_string(convert(*input, scratch / "cora")) ==
        "2708 nodes, 10556 edges\n"
        "node types: 0 (140), 1 (500), 2 (1000), 3 (1068)\n"
        "edge types: 0 (10556)\n"
        "node features: 0 (float32[1433]), 1 (float32[1])");
  const client g = load(scratch / "cora", {.shards = 2});
  ids everyone(2708);
  std::iota(everyone.begin(), everyone.end(), 0);

  const auto labels = g.node_features<float>(everyone, {{1, 1}});
  CHECK(list(labels.slice(0, 10)) == std::vector<float>{3, 4, 4, 0, 3, 2, 0, 3, 3, 2});
  ids class_sizes(7);
  for (const float label : labels) ++class_sizes.at(static_cast<std::size_t>(label));
  CHECK(class_sizes == ids{351, 217, 418, 818, 426, 298, 180});

  const auto words = g.node_features<float>(everyone, {{0, 1433}});
  CHECK(std::ranges::count_if(words, [](float share) { return share > 0; }) == 49216);
  for (const int word : {19, 81, 146, 315, 774, 877, 1194, 1247, 1274}) CHECK(words[word] == Approx(1.0 / 9));

  const neighbor_list cited = g.neighbors(everyone, 0);
  CHECK(cited.ids.size() == 10556);
  CHECK(list(cited.ids.slice(0, 3)) == ids{633, 1862, 2582});
  CHECK(cited.counts[1358] == 168);

  const node_sample train = g.sample_nodes(140, 0, {.strategy = sampling::without_replacement});
  CHECK(std::ranges::is_permutation(train.ids, std::span{everyone}.first(140)));
}
