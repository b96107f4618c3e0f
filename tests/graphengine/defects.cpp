// DeepGNN's known defects, D1 to D11. Those that are not here are beside the other tests of their subject.

#include <fmt/core.h>

#include <set>

#include "graphengine/helpers.hpp"

namespace {

using namespace troupe::graph;
using namespace troupe::test;
using Catch::Contains;

}  // namespace

TEST_CASE("D1: weighted draws are fair when a node's edges were in several partitions") {
  const auto folder = test_data("deepgnn/basic/edgelist-p2");
  if (!folder) return;
  const scratch_folder scratch;
  convert(*folder, scratch / "graph");
  check_distribution(
      list(load(scratch / "graph").sample_neighbors({0}, all_types, {50'000, sampling::weighted, 1}).ids),
      {{1, 0.375}, {2, 0.375}, {7, 0.1875}, {5'000'000'000, 0.0625}});
}

TEST_CASE("D2: uniform draws through a shard are independent") {
  std::string star;
  for (int i = 1; i <= 1000; ++i) star += fmt::format("0 {}\n", i);
  const converted graph{star};
  const client g = load(graph.path, {.shards = 2, .direct = false});
  double distinct = 0;
  for (const ids& row : rows_in(g.sample_neighbors(ids(2000, 0), 0, {10, sampling::uniform, 1}).ids))
    distinct += static_cast<double>(std::set(row.begin(), row.end()).size()) / 2000;
  CHECK(distinct == Approx(9.955).margin(0.02));
}

TEST_CASE("D3: every query sees just the edges that are live, also when lifetimes nest or pass 2^31") {
  const converted graph{
      "0,-1,0,1,0,-1\n0,0,1,1,1,9000000000\n0,0,2,1,3000000000,4000000000\n0,0,3,1,4000000001,-1\n"};
  const client g = load(graph.path);
  const std::int64_t time = 4'000'000'000;
  CHECK(list(g.neighbor_count({0, 0, 0}, 0, {time - 1, time, 3 * time})) ==
        std::vector<std::uint64_t>{2, 1, 1});
  for (const sampling strategy :
       {sampling::weighted, sampling::uniform, sampling::without_replacement,
        sampling::weighted_without_replacement, sampling::top_k, sampling::last_n}) {
    CHECK(
        list(g.sample_neighbors(ids(20, 0), 0, {.count = 1, .strategy = strategy, .timestamps = time}).ids) ==
        ids(20, 1));
    CHECK(list(g.sample_subgraph({0}, {9}, {.strategy = strategy, .timestamp = time}).nodes) == ids{0, 1});
  }
  CHECK(list(g.sample_neighbors({0}, 0, {.count = 3, .strategy = sampling::ppr, .timestamps = time}).ids) ==
        ids{1, 0, -1});
  CHECK(rows_in(g.random_walk(ids(20, 0), 0, 1, {.timestamps = time})) == std::vector(20, ids{0, 1}));
}

TEST_CASE("D4: small weights survive beside a large one") {
  const converted graph{"0 1 1e8\n0 2 1\n0 3 1\n"};
  const client g = load(graph.path);
  CHECK(list(g.neighbors({0}).weights) == floats{1e8, 1, 1});
  std::vector<ids> pairs =
      rows_in(g.sample_neighbors(ids(2000, 0), 0, {2, sampling::weighted_without_replacement, 1}).ids);
  check_distribution(pairs, {{{1, 2}, 0.5}, {{1, 3}, 0.5}});
}

TEST_CASE("D5: each call of sample_edges has the strategy that it asks for") {
  const converted graph{"0 1 3\n0 2 1\n"};
  const client g = load(graph.path);
  check_distribution(rows_in(g.sample_edges(4000, 0, {sampling::weighted, 1})),
                     {{{0, 1, 0}, 0.75}, {{0, 2, 0}, 0.25}});
  check_distribution(rows_in(g.sample_edges(4000, 0, {sampling::uniform, 1})),
                     {{{0, 1, 0}, 0.5}, {{0, 2, 0}, 0.5}});
}

TEST_CASE("D6: shards with no data are harmless") {
  const converted graph{"7 7\n"};
  const client g = load(graph.path, {.shards = 5, .direct = false});
  CHECK(list(g.sample_nodes(3).ids) == ids{7, 7, 7});
  CHECK(list(g.sample_edges(1)) == ids{7, 7, 0});
}

TEST_CASE("D7: no ids give an empty result, and a wrong use of time a clear error") {
  const converted still{"0,-1,0,1,float32,1,5"};
  const client g = load(still.path, {.direct = GENERATE(true, false)});
  CHECK(g.node_features<float>({}, {{0, 2}}).shape() == ids{0, 2});
  CHECK_THROWS_WITH(g.neighbors({0}, 0, 5), Contains("this graph has no times"));
  CHECK_THROWS_WITH(g.sample_neighbors({0}, 0, {.strategy = sampling::last_n}),
                    Contains("needs a graph that has times"));

  const converted changing{R"({"node_id": 0, "node_type": 0, "node_weight": 1, "edge": [], )"
                           R"("float_feature": {"0": [5], "1": [{"created_at": 3, "values": [6]}]}})"};
  const client timed = load(changing.path);
  CHECK(list(timed.node_features<float>({0, 0}, {{0, 1}, {1, 1}}, {2, 3})) == floats{5, 0, 5, 6});
  CHECK_THROWS_WITH(timed.node_features<float>({0}, {{1, 1}}), Contains("feature 1 of node 0 has versions"));
  CHECK_THROWS_WITH(timed.neighbors({0, 0, 0}, 0, {1, 2}), Contains("2 timestamps for 3 items"));
}

TEST_CASE("D8: drawing more than there is, or by weights that are all 0, is an error") {
  const converted graph{"0,-1,0,0\n1,-1,0,0\n0,0,1,0\n"};
  const client g = load(graph.path);
  CHECK_THROWS_WITH(g.sample_nodes(3, 0, {sampling::without_replacement}), Contains("there are only 2"));
  CHECK_THROWS_WITH(g.sample_edges(2, 0, {sampling::without_replacement}), Contains("there are only 1"));
  CHECK_THROWS_WITH(g.sample_nodes(1, 0), Contains("all their weights are 0"));
  CHECK_THROWS_WITH(g.sample_edges(1, 0), Contains("all their weights are 0"));
}

TEST_CASE("D9: a walk never steps back along an edge that is not there") {
  const converted graph{"0 1\n1 2\n"};
  CHECK(rows_in(load(graph.path).random_walk(ids(50, 0), 0, 4, {.p = 0.001, .default_node = -7})) ==
        std::vector(50, ids{0, 1, 2, -7, -7}));
}

TEST_CASE("D11: an empty feature in one place hides no value in another") {
  const converted graph{"0,-1,0,1,float32,0,float32,1,2\n0,-1,0,1,float32,1,1\n"};
  CHECK(list(load(graph.path).node_features<float>({0}, {{0, 1}, {1, 1}})) == floats{1, 2});
}
