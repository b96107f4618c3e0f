#include <fmt/core.h>

#include <set>

#include "graphengine/helpers.hpp"

namespace {

using namespace troupe::graph;
using namespace troupe::test;
using Catch::Contains;
using troupe::input_error;
using troupe::tensor;

// Node 3's features are spread over two lines. 8 has an edge but is no node, and 9 is only a target.
constexpr std::string_view small_graph = R"(
1,1,3,0.5
1,-1,0,1,float32,2,1,2,int32,1,10,binary,1,hi
1,0,9,1e8
1,0,2,1
2,-1,0,3,float32,3,3,4,5
3,-1,1,0,float32,0,int32,1,30
3,-1,1,0,float32,1,6
4,-1,2,4,int64,1,7
8,0,1,2
)";

/// Nodes of 3 types, whose weight and feature follow from their id.
std::string numbered_graph(int nodes) {
  std::string text;
  for (int i = 0; i < nodes; ++i) text += fmt::format("{0},-1,{1},{2},float32,1,{0}\n", i, i % 3, i % 5);
  return text;
}

}  // namespace

TEST_CASE("look-ups follow the order of the ids, on any number of shards") {
  const converted graph{small_graph};
  const client g = load(graph.path, {.shards = GENERATE(1, 2, 5), .direct = GENERATE(true, false)});

  CHECK(g.info() == graph.summary);
  CHECK(g.node_count() == 4);
  CHECK(g.node_count({0, 2, 0, 77, -1}) == 3);
  CHECK(g.edge_count() == 4);
  CHECK(g.edge_count(0) == 3);

  const auto features = g.node_features<float>({2, 9, 1, -1, 3, 8, 2}, {{0, 2}, {40, 1}});
  CHECK(features.shape() == ids{7, 3});
  CHECK(list(features) == floats{3, 4, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 6, 0, 0, 0, 0, 0, 3, 4, 0});
  CHECK(list(g.node_features<std::int32_t>({3, 2, 1}, {{-1, 1}, {1, 1}})) == std::vector{0, 30, 0, 0, 0, 10});
  CHECK(list(g.node_features<std::int64_t>({4}, {{0, 1}})) == ids{7});
  CHECK(list(g.node_features<std::uint8_t>({1}, {{2, 3}})) == std::vector<std::uint8_t>{'h', 'i', 0});

  const neighbor_list all = g.neighbors({8, 2, 1, 9, 8});
  CHECK(list(all.counts) == std::vector<std::uint64_t>{1, 0, 3, 0, 1});
  CHECK(list(all.ids) == ids{1, 2, 9, 3, 1});
  CHECK(list(all.weights) == floats{2, 1, 1e8, 0.5, 2});
  CHECK(list(all.types) == std::vector{0, 0, 0, 1, 0});
  CHECK(list(g.neighbors({1, 8}, {1, 7, 1}).ids) == ids{3});
  CHECK(g.neighbors({1}, -1).ids.size() == 0);

  CHECK(list(g.node_types({4, 8, 9, 3})) == std::vector{2, -1, -1, 1});
  const string_values whole = g.node_string_features({2, 9, 1}, {0, 7}, troupe::dtype::float32);
  CHECK(list(whole.lengths) == ids{3, 0, 0, 0, 2, 0});
  CHECK(list(whole.values.as<float>()) == floats{3, 4, 5, 1, 2});
  CHECK(g.node_features<float>({1}, {}).shape() == ids{1, 0});
  CHECK(g.neighbors({}).counts.shape() == ids{0});
}

TEST_CASE("a large query of features gives the same rows when it is repeated") {
  const converted graph{numbered_graph(3000) + "5000000,-1,0,1,float32,1,-5\n"};
  const client g = load(graph.path, {.shards = GENERATE(1, 2), .direct = GENERATE(true, false)});
  constexpr int width = 64;  // Enough for the copy to go past the cache.
  ids asked;
  floats expected(40'000 * width);
  for (std::int64_t i = 0; i < 40'000; ++i) {
    const std::int64_t id = i % 100 == 0 ? 5'000'000 : i * 7 % 3100 - 50;
    asked.push_back(id);
    expected[i * width] = id == 5'000'000 ? -5 : static_cast<float>(id >= 0 && id < 3000 ? id : 0);
  }
  for (int round = 0; round < 2; ++round)
    CHECK((list(g.node_features<float>(asked, {{0, width}})) == expected));
}

TEST_CASE("ids may be integers or decimal text, and a bad query says what is wrong") {
  const converted graph{small_graph, {.shards = 2}};
  const client g = load(graph.path);
  CHECK(g.shard_count() == 2);

  const auto read = [&](const node_ids& nodes) { return list(g.node_features<float>(nodes, {{0, 1}})); };
  const auto column = tensor<std::int32_t>::from({2, 1});
  for (const floats& found :
       {read(column), read(column.values()), read(troupe::any_tensor{column}), read({"2", " 1\r"}),
        read(std::vector<std::string>{"2", "1"}), read(std::vector<std::string_view>{"2", "1"})}) {
    CHECK(found == floats{3, 1});
  }
  CHECK(list(g.node_features<float>({1}, std::vector{std::pair{0, 2}})) == floats{1, 2});

  CHECK_THROWS_WITH(read({"1", "one"}), Contains("position 1 is 'one'"));
  CHECK_THROWS_WITH(read(tensor<float>::from({1})), Contains("must be integers"));
  CHECK_THROWS_WITH(g.node_features<float>({}, {{1, 1}}), Contains("feature 1 is int32[1]"));
  CHECK_THROWS_WITH(g.node_features<std::int8_t>({1}, {{2, 1}}), Contains("feature 2 is string[2]"));
  CHECK_THROWS_MATCHES(
      read({4}), input_error,
      Catch::Message("feature 0 of node 4 is int64[1], so it cannot be read as dense float32"));
  CHECK_THROWS_WITH(g.node_features<float>({1}, {{0, -1}}), Contains("width of feature 0"));
  CHECK_THROWS_WITH(g.node_features<float>({1}, {{0, INT64_MAX}}), Contains("larger than 4 GiB"));
  CHECK_THROWS_WITH(g.node_sparse_features({1}, {1}, troupe::dtype::int32),
                    Contains("cannot be read as sparse int32"));
  CHECK_THROWS_WITH(g.edge_features<float>(tensor<std::int64_t>::from({1, 2, 0}), {{0, 1}}),
                    Contains("rows of source"));
  CHECK_THROWS_AS(g.node_count({}), input_error);
  CHECK_THROWS_WITH(client{}.node_count(), Contains("client is empty"));

  CHECK_THROWS_WITH(g.sample_nodes(0, 0), Contains("size must be"));
  CHECK_THROWS_WITH(g.sample_nodes(1, {-1, 5}), Contains("types [-1, 5]: the graph has none"));
  CHECK_THROWS_WITH(g.sample_nodes(1, 0, {sampling::top_k}), Contains("only to neighbours"));
  CHECK_THROWS_WITH(g.sample_neighbors({1}, 0, {.count = -1}), Contains("count must be"));
  CHECK_THROWS_WITH(g.sample_neighbors({1}, 0, {.strategy = sampling::ppr, .eps = 0}),
                    Contains("alpha * eps"));
  CHECK_THROWS_WITH(g.sample_subgraph({1}, {-2}), Contains("a fanout must be"));
  CHECK_THROWS_WITH(g.random_walk({1}, 0, 3, {.p = 0}), Contains("p and q must be"));
}

TEST_CASE("samples have the right distribution, and one seed gives one answer on any number of shards") {
  const converted graph{numbered_graph(900)};
  const client g = load(graph.path, {.shards = 1});
  const client spread = load(graph.path, {.shards = 5});

  std::map<std::int64_t, double> by_weight;
  std::map<std::int64_t, double> evenly;
  for (int id = 0; id < 900; ++id) {
    if (id % 3 != 1) evenly[id] = 1.0 / 600;
    if (id % 3 != 1 && id % 5 != 0) by_weight[id] = (id % 5) / 1200.0;
  }
  const node_sample weighted = g.sample_nodes(50'000, {0, 2}, {.seed = 1});
  check_distribution(list(weighted.ids), by_weight);
  CHECK(std::ranges::equal(weighted.ids, weighted.types, [](auto id, auto type) { return id % 3 == type; }));
  check_distribution(list(g.sample_nodes(50'000, {0, 2}, {.strategy = sampling::uniform, .seed = 1}).ids),
                     evenly);

  const auto distinct = [&](int size, int seed) {
    return list(g.sample_nodes(size, {0, 2}, {.strategy = sampling::without_replacement, .seed = seed}).ids);
  };
  const ids everyone = distinct(600, 1);
  CHECK(std::set(everyone.begin(), everyone.end()).size() == 600);
  ids pooled;
  for (int seed = 0; seed < 200; ++seed) std::ranges::copy(distinct(30, seed), std::back_inserter(pooled));
  check_distribution(pooled, evenly);

  for (const sampling strategy : {sampling::weighted, sampling::uniform, sampling::without_replacement}) {
    const ids drawn = list(g.sample_nodes(100, {0, 2}, {strategy, 7}).ids);
    CHECK(drawn == list(spread.sample_nodes(100, {2, 0}, {strategy, 7}).ids));
    CHECK(drawn != list(g.sample_nodes(100, {0, 2}, {strategy, 8}).ids));
  }
  CHECK(g.sample_nodes(100, 0).ids != g.sample_nodes(100, 0).ids);
}
