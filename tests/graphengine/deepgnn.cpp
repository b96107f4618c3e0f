// Answers that were worked out independently of troupe: DeepGNN's golden graphs, and Cora.

#include <nlohmann/json.hpp>
#include <numeric>
#include <set>
#include <sstream>

#include "graphengine/helpers.hpp"

namespace {

using namespace troupe::graph;
using namespace troupe::test;
using nlohmann::json;
namespace fs = std::filesystem;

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
json flat_of(const troupe::any_tensor& numbers) {
  json all = json::array();
  const auto fill = [&](const auto& typed) {
    for (const auto each : typed) all.push_back(as_json(each));
  };
  ((numbers.type() == troupe::dtype_of<Elements> ? fill(numbers.as<Elements>()) : void()), ...);
  return all;
}

json nested(const troupe::any_tensor& numbers) {
  if (numbers.shape().size() == 1) {
    return flat_of<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                   std::uint32_t, std::uint64_t, troupe::float16, float, double>(numbers);
  }
  json rows = json::array();
  for (std::int64_t row = 0; row < numbers.shape()[0]; ++row)
    rows.push_back(nested(numbers.slice(row, row + 1).reshape({numbers.shape()[1]})));
  return rows;
}

/// One query of an `expected.json`.
struct golden_query {
  ids numbers(const char* key) const { return args.value(key, ids{}); }
  edge_ids edges() const { return args["edges"].get<std::vector<edge_ids::row>>(); }
  troupe::dtype type() const { return troupe::dtype_named(args.value("dtype", "uint8")).value(); }
  timestamps times() const {
    return args.contains("timestamp") ? ids{args["timestamp"]} : numbers("timestamps");
  }
  sampling strategy() const {
    return args["strategy"] == "weighted" ? sampling::weighted : sampling::uniform;
  }

  /// `width` is 0 if the nodes' edges lie end to end.
  json edge_rows(const auto& found, std::size_t width) const {
    json nodes = json::array();
    for (std::size_t first = 0; const std::uint64_t count : found.counts) {
      json& rows = nodes.emplace_back(json::array());
      for (std::size_t edge = first; edge < first + count; ++edge) {
        rows.push_back({found.ids[edge], found.types[edge], found.weights[edge]});
        if (args.contains("timestamps")) rows.back().push_back(found.created[edge]);
      }
      first += width > 0 ? width : count;
    }
    return nodes;
  }

  json features() const {
    const bool of_nodes = op.starts_with("node");
    if (op.find("sparse") != std::string::npos) {
      json all;
      for (const sparse_values& each :
           of_nodes ? g.node_sparse_features(numbers("nodes"), args["features"], type())
                    : g.edge_sparse_features(edges(), args["features"], type())) {
        all["indices"].push_back(nested(each.indices));
        all["values"].push_back(nested(each.values));
        all["dimensions"].push_back(each.dimensions);
      }
      return all;
    }
    if (op.find("string") != std::string::npos) {
      const string_values found = of_nodes ? g.node_string_features(numbers("nodes"), args["features"])
                                           : g.edge_string_features(edges(), args["features"]);
      json rows;
      for (std::size_t i = 0; const std::string& each : found.strings())
        rows[i++ / found.lengths.shape()[1]].push_back(each);
      return rows;
    }
    const auto wanted = args["features"].get<std::vector<std::pair<int, int>>>();
    return nested(of_nodes ? g.node_features(numbers("nodes"), wanted, type(), times())
                           : g.edge_features(edges(), wanted, type(), times()));
  }

  json answer() const {
    if (op == "node_count") return g.node_count(numbers("types"));
    if (op == "edge_count") return g.edge_count(numbers("types"));
    if (op == "node_types") return nested(g.node_types(numbers("nodes")));
    if (op == "neighbor_count")
      return nested(g.neighbor_count(numbers("nodes"), numbers("edge_types"), times()));
    if (op == "neighbors") return edge_rows(g.neighbors(numbers("nodes"), numbers("edge_types"), times()), 0);
    if (op != "last_n") return features();
    const neighbor_options newest{
        .count = args["count"].get<int>(), .strategy = sampling::last_n, .timestamps = times()};
    return edge_rows(g.sample_neighbors(numbers("nodes"), numbers("edge_types"), newest), newest.count);
  }

  std::vector<ids> draws() const {
    constexpr int size = 2000;
    if (op == "sample_edges") return rows_in(g.sample_edges(size, numbers("types"), {strategy(), 1}));
    std::vector<ids> outcomes;
    if (op == "sample_nodes") {
      for (const std::int64_t id : g.sample_nodes(size, numbers("types"), {strategy(), 1}).ids)
        outcomes.push_back({id});
      return outcomes;
    }
    const neighbor_sample found =
        g.sample_neighbors(ids(size / 10, args["node"]), numbers("edge_types"), {10, strategy(), 1, times()});
    for (std::size_t i = 0; i < size; ++i) outcomes.push_back({found.ids[i], found.types[i]});
    return outcomes;
  }

  void check(const json& expected) const {
    if (!op.starts_with("sample")) {
      CHECK(answer().dump() == expected.dump());
      return;
    }
    std::map<ids, double> chances;
    for (const json& each : expected)
      chances[each[0].is_array() ? each[0].get<ids>() : ids{each[0]}] = each[1];
    check_distribution(draws(), chances);
  }

  const client& g;
  std::string op;
  const json& args;
};

void check_golden(const json& golden, const std::string& format, const fs::path& folder,
                  const load_options& options) {
  const client g = load(folder, options);
  REQUIRE(golden["queries"].size() > 20);
  for (const json& query : golden["queries"]) {
    if (query.contains("formats") && std::ranges::count(query["formats"], json(format)) == 0) continue;
    CAPTURE(format, options.shards.value(), options.direct, query["op"], query["args"].dump());
    golden_query{g, query["op"], query["args"]}.check(query["expect"]);
  }
}

/// Unpacks Cora's binary folder.
fs::path cora_binary(const fs::path& archive, const scratch_folder& scratch) {
  REQUIRE(std::system(("tar -C '" + scratch.path().string() + "' -xf '" + archive.string() + "'").c_str()) ==
          0);  // NOLINT
  for (const auto& entry : fs::recursive_directory_iterator{scratch.path()}) {
    if (entry.path().filename() == "meta.json") return entry.path().parent_path();
  }
  return {};
}

}  // namespace

TEST_CASE("the golden graphs give their expected answers from every input, on 1, 2 and 5 shards") {
  const auto folder = test_data(fs::path{"deepgnn"} / GENERATE("basic", "sparse", "temporal", "condensed"));
  if (!folder) return;
  const json golden = json::parse(read_file(*folder / "expected.json"));
  const scratch_folder scratch;
  for (const auto& [format, text] : golden["inputs"].items()) {
    std::vector<fs::path> inputs{*folder / text.get<std::string>()};
    for (const int partitions : golden["partitions"])
      inputs.push_back(*folder / (format + "-p" + std::to_string(partitions)));
    for (const fs::path& input : inputs) {
      CAPTURE(input);
      const bool has_options = !is_directory(input) && !golden["edgelist_options"].empty();
      convert(input, scratch / "graph",
              {.edgelist_options = has_options ? golden["edgelist_options"].dump() : ""});
      for (const int shards : {1, 2, 5}) {
        for (const bool direct : {true, false})
          check_golden(golden, format, scratch / "graph",
                       {.shards = shards, .direct = direct, .ship = shards == 2});
      }
    }
  }
}

TEST_CASE("a binary folder may have meta.txt, and its features may be given types") {
  const auto folder = test_data("deepgnn/basic");
  if (!folder) return;
  const scratch_folder scratch;
  fs::copy(*folder / "edgelist-p2", scratch / "old");
  fs::remove(scratch / "old/meta.json");
  fs::copy(*folder / "edgelist-p2.v1-meta.txt", scratch / "old/meta.txt");
  const summary named =
      convert(scratch / "old", scratch / "graph", {.node_features = {{0, "float32"}, {2, "string"}}});
  CHECK_THAT(to_string(named), Catch::Contains("0 (float32[5]), 1 (untyped bytes[16]), 2 (string[14])"));
  check_golden(json::parse(read_file(*folder / "expected.json")), "edgelist", scratch / "graph", {});
  CHECK_THROWS_WITH(load(scratch / "graph").node_features<int>({0}, {{0, 1}}),
                    Catch::Contains("is float32[5]"));
  CHECK_THROWS_WITH(convert(scratch / "old", scratch / "graph", {.node_features = {{0, "float64"}}}),
                    Catch::Contains("feature 0 has a value of 12 bytes"));
}

TEST_CASE("D6: a binary folder with a file that is missing or cut is refused by name", "[unit]") {
  const auto folder = test_data("deepgnn/temporal/json-p2");
  if (!folder) return;
  const std::string name = GENERATE("node_1_0.map", "node_0_0.index", "neighbors_1_0.index", "edge_0_0.index",
                                    "edge_0_0.timestamp", "node_features_0_0.data", "meta.json");
  const scratch_folder scratch;
  fs::copy(*folder, scratch / "in");
  const std::string whole = read_file(scratch / "in" / name);
  fs::remove(scratch / "in" / name);
  CHECK_THROWS_WITH(convert(scratch / "in", scratch / "graph", {.format = "binary"}), Catch::Contains(name));
  scratch.write("in/" + name, whole.substr(0, whole.size() - 8));
  CHECK_THROWS_WITH(convert(scratch / "in", scratch / "graph"), Catch::Contains(name));
}

TEST_CASE("Cora from DeepGNN's binary answers just as from its EdgeList") {
  const auto folder = test_data("cora/deepgnn");
  if (!folder) return;
  const scratch_folder scratch;
  convert(cora_binary(*folder / "binary-p1.tar.xz", scratch), scratch / "from binary");
  convert(*folder / "graph.csv.xz", scratch / "from text");
  const auto answers = [](const client& g) {
    const auto all = g.sample_nodes(2708, all_types, {sampling::without_replacement, 1}).ids;
    const subgraph around = g.sample_subgraph(all.slice(0, 99), {5, 5}, {sampling::weighted, 1});
    return std::vector<troupe::any_tensor>{all,
                                           g.node_types(all),
                                           g.node_features<float>(all, {{0, 1433}, {1, 1}}),
                                           g.neighbors(all).ids,
                                           g.neighbors(all).weights,
                                           g.sample_nodes(999, 0, {.seed = 1}).ids,
                                           g.sample_edges(999, 0, {.seed = 1}),
                                           around.nodes,
                                           around.hops[1].targets,
                                           g.random_walk(all, 0, 5, {0.5, 2, 1})};
  };
  CHECK((answers(load(scratch / "from binary")) == answers(load(scratch / "from text"))));
}

TEST_CASE("Cora from its original files is the same graph under ids.tsv") {
  const auto folder = test_data("cora");
  if (!folder) return;
  const scratch_folder scratch;
  CHECK(to_string(convert(*folder / "original", scratch / "original", {.undirected = true})) ==
        "2708 nodes, 10556 edges\nnode types: 0 (2708)\nedge types: 0 (10556)\n"
        "node features: 0 (float32[1433]), 1 (string[22])");
  convert(*folder / "deepgnn/graph.csv.xz", scratch / "renumbered");
  const client original = load(scratch / "original");
  const client renumbered = load(scratch / "renumbered");

  ids nodes;
  ids papers;
  std::vector<std::string> classes;
  std::istringstream table{read_file(*folder / "planetoid/ids.tsv")};
  table.ignore(99, '\n');
  for (std::string node, paper, label, name, split; table >> node >> paper >> label >> name >> split;) {
    nodes.push_back(std::stol(node));
    papers.push_back(std::stol(paper));
    classes.push_back(name);
  }
  REQUIRE(papers.size() == 2708);
  CHECK((original.node_string_features(papers, {1}).strings() == classes));
  CHECK(std::ranges::equal(original.node_features<float>(papers, {{0, 1433}}),
                           renumbered.node_features<float>(nodes, {{0, 1433}}),
                           [](float mark, float share) { return mark == (share > 0 ? 1 : 0); }));
  const auto pairs_of = [](const client& g, const auto& paper_of) {
    std::set<std::pair<std::int64_t, std::int64_t>> pairs;
    for (const ids& edge : rows_in(g.sample_edges(10556, 0, {sampling::without_replacement})))
      pairs.emplace(paper_of(edge[0]), paper_of(edge[1]));
    return pairs;
  };
  const auto citations = pairs_of(original, std::identity{});
  CHECK(citations.size() == 10556);
  CHECK((citations == pairs_of(renumbered, [&](std::int64_t node) { return papers.at(node); })));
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
