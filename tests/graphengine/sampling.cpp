#include <fmt/core.h>
#include <tbb/global_control.h>

#include <numeric>
#include <set>

#include "graphengine/helpers.hpp"

namespace {

using namespace troupe::graph;
using namespace troupe::test;

client loaded(const std::string& edges, const load_options& options = {.shards = 2}) {
  return load(
      converted{"source target weight type\n" + edges}.path,
      {.shards = options.shards, .replicas = options.replicas, .direct = options.direct, .ship = true});
}

std::string tangle() {
  std::string text;
  for (int i = 0; i < 30'000; ++i)
    text += fmt::format("{} {} {} {}\n", i * i % 1999, i * 7 % 2003, i % 5, i % 3);
  return text;
}

}  // namespace

TEST_CASE("draws without replacement are distinct, and have their right chances") {
  // One edge outweighs the others so far that rejection gives way to exponential keys.
  const double heavy = GENERATE(4.0, 40.0);
  const client g = loaded(fmt::format("0 1 1 0\n0 2 2 0\n0 3 {} 1\n0 4 0 1\n0 5 9 2\n", heavy));
  const auto pairs = [&](sampling strategy) {
    std::vector<ids> rows = rows_in(g.sample_neighbors(ids(20'000, 0), {0, 1}, {2, strategy, 1}).ids);
    for (ids& each : rows) std::ranges::sort(each);
    return rows;
  };
  const auto chance = [total = 3 + heavy](double a, double b) {
    return a * b / total * (1 / (total - a) + 1 / (total - b));
  };
  check_distribution(pairs(sampling::weighted_without_replacement),
                     {{{1, 2}, chance(1, 2)}, {{1, 3}, chance(1, heavy)}, {{2, 3}, chance(2, heavy)}});
  const double sixth = 1.0 / 6;
  check_distribution(
      pairs(sampling::without_replacement),
      {{{1, 2}, sixth}, {{1, 3}, sixth}, {{1, 4}, sixth}, {{2, 3}, sixth}, {{2, 4}, sixth}, {{3, 4}, sixth}});
}

TEST_CASE("slots that cannot be filled hold the defaults") {
  const client g = loaded("0 1 1 0\n0 2 5 1\n0 3 0 0\n9 1 0 0\n");
  const auto sample = [&](sampling strategy, int count) {
    return g.sample_neighbors({0, 9, 77}, all_types,
                              {.count = count,
                               .strategy = strategy,
                               .default_node = -5,
                               .default_weight = 0.5,
                               .default_edge_type = 8});
  };
  const neighbor_sample best = sample(sampling::top_k, 2);
  CHECK(list(best.ids) == ids{2, 1, 1, -5, -5, -5});
  CHECK(list(best.weights) == floats{5, 1, 0, 0.5, 0.5, 0.5});
  CHECK(list(best.types) == std::vector{1, 0, 0, 8, 8, 8});
  using counts = std::vector<std::uint64_t>;
  CHECK(list(sample(sampling::weighted, 4).counts) == counts{4, 0, 0});
  CHECK(list(sample(sampling::uniform, 4).counts) == counts{4, 4, 0});
  CHECK(list(sample(sampling::without_replacement, 4).counts) == counts{3, 1, 0});
  CHECK(list(sample(sampling::weighted_without_replacement, 4).counts) == counts{2, 0, 0});
  CHECK(sample(sampling::uniform, 0).ids.shape() == ids{3, 0});
}

TEST_CASE("personalised PageRank gives DeepGNN's scores, lowest first") {
  const client g = loaded("0 1 1 0\n1 0 1 0\n0 2 7 0\n2 0 1 0\n");
  const neighbor_sample best = g.sample_neighbors({0, 77}, 0, {4, sampling::ppr});
  CHECK(list(best.ids) == ids{1, 2, 0, -1, 77, -1, -1, -1});
  CHECK_THAT(list(best.weights),
             Catch::Approx(floats{0.16665F, 0.16665F, 0.66659F, 0, 0.5, 0, 0, 0}).margin(2e-5));
  CHECK(list(g.sample_neighbors({0}, 0, {1, sampling::ppr}).ids) == ids{0});
}

TEST_CASE("walks have node2vec's chances") {
  // From 1, having come from 0: back to 0, on to 2, which is beside 0, or away to 3.
  const client g = loaded("0 0 900 0\n0 1 1 0\n0 2 0 0\n1 0 1 0\n1 2 2 0\n1 3 3 0\n1 4 9 1\n");
  const auto [p, q] = GENERATE(std::pair(1.0, 1.0), std::pair(0.5, 4.0), std::pair(300.0, 200.0));
  const double total = 1 / p + 2 + 3 / q;
  check_distribution(rows_in(g.random_walk(ids(20'000, 0), 0, 2, {p, q, 1})),
                     {{{0, 1, 0}, 1 / p / total}, {{0, 1, 2}, 2 / total}, {{0, 1, 3}, 3 / q / total}});
}

TEST_CASE("walks through a hub do not fetch its neighbours, however small p is") {
  std::string star;
  for (int leaf = 1; leaf <= 50'000; ++leaf) star += fmt::format("{0} 0 1 0\n0 {0} 1 0\n", leaf);
  // Fetching them would pass the limit on a result's size.
  const auto walks = loaded(star).random_walk(ids(30'000, 1), 0, 2, {.p = 0.01, .seed = 1});
  CHECK(std::ranges::count(walks, 1) - 30'000 == Approx(30'000 * 100.0 / 50'099).margin(30));
}

TEST_CASE("a subgraph numbers ids of any size alike, also when it is sampled in parts") {
  const auto edges_reached = [](std::int64_t scale) {
    std::string text;
    ids seeds;
    for (std::int64_t i = 0; i < 9000; ++i)
      text += fmt::format("{} {} 1 0\n", i / 3 * scale, i * i % 2999 * scale);
    for (std::int64_t i = 0; i < 1500; ++i) seeds.push_back(i * 7 % 1400 * scale);
    const subgraph found = loaded(text, {.shards = 1}).sample_subgraph(seeds, {2, 2}, {.seed = 1});
    return std::vector{found.seeds, found.hops[1].sources, found.hops[1].targets};
  };
  CHECK((edges_reached(1) == edges_reached(1'000'000'007)));
}

TEST_CASE("a subgraph has distinct nodes, and real edges from all that were reached") {
  const client g = loaded(tangle());
  const subgraph found =
      g.sample_subgraph({4, 9, 4, 123'456}, {3, 2, -1}, {.edge_types = {0, 2}, .edge_details = true});
  CHECK(list(found.seeds) == ids{0, 1, 0, 2});
  CHECK(std::set(found.nodes.begin(), found.nodes.end()).size() == found.nodes.size());
  CHECK(found.hops.back().nodes == std::ssize(found.nodes));

  std::int64_t reached = 3;
  for (std::size_t number = 0; const std::size_t fanout : {3, 2, 999}) {
    const subgraph::hop& hop = found.hops.at(number++);
    std::vector<std::multiset<ids>> sampled(reached);
    for (std::size_t i = 0; i < hop.sources.size(); ++i)
      sampled.at(hop.sources[i])
          .insert({found.nodes[hop.targets[i]], hop.types[i], std::lround(hop.weights[i])});
    for (std::int64_t source = 0; source < reached; ++source) {
      const neighbor_list real = g.neighbors({found.nodes[source]}, {0, 2});
      std::multiset<ids> all;
      for (std::size_t i = 0; i < real.ids.size(); ++i)
        all.insert({real.ids[i], real.types[i], std::lround(real.weights[i])});
      CHECK(sampled[source].size() == std::min(fanout, all.size()));
      CHECK(std::ranges::includes(all, sampled[source]));
    }
    CHECK(std::ranges::max(hop.targets) == (reached = hop.nodes) - 1);
  }
  CHECK(g.sample_subgraph({}, {2, 0}).nodes.size() == 0);
}

TEST_CASE("negatives are nodes other than the source and its neighbours") {
  const client g = loaded("0 1 1 0\n0 2 1 1\n3 4 1 0\n4 0 1 0\n4 1 1 0\n4 2 1 0\n4 3 1 0\n");
  check_distribution(list(g.sample_negatives({0}, 9000, {.seed = 1, .edge_types = 0})),
                     {{2, 1.0 / 3}, {3, 1.0 / 3}, {4, 1.0 / 3}});
  CHECK(list(g.sample_negatives({4}, 2)) == ids{-1, -1});
}

TEST_CASE("D5: one seed gives one answer, on any number of shards, replicas and threads") {
  ids nodes(2100);
  std::iota(nodes.begin(), nodes.end(), 0);
  const auto answers = [&](const client& g, int seed) {
    std::vector<troupe::any_tensor> all{g.random_walk(nodes, {0, 1}, 4, {0.01, 9, seed}),
                                        g.sample_negatives(nodes, 2, {.seed = seed})};
    for (const sampling strategy : {sampling::weighted, sampling::uniform, sampling::without_replacement})
      all.push_back(g.sample_edges(3000, {0, 2}, {strategy, seed}));
    for (const sampling strategy : {sampling::weighted, sampling::uniform, sampling::without_replacement,
                                    sampling::weighted_without_replacement}) {
      all.push_back(g.sample_neighbors(nodes, {0, 2}, {3, strategy, seed}).ids);
      all.push_back(g.sample_subgraph(ids(nodes.begin(), nodes.begin() + 700), {2, 2}, {strategy, seed})
                        .hops[1]
                        .targets);
    }
    return all;
  };
  const client lone = loaded(tangle(), {.shards = 1});
  const auto expected = answers(lone, 1);
  CHECK((answers(loaded(tangle(), {.shards = 5, .replicas = 2, .direct = false}), 1) == expected));
  CHECK((answers(loaded(tangle(), {.shards = 3}), 1) == expected));
  const auto others = answers(lone, 2);
  CHECK(std::ranges::equal(others, expected, std::not_equal_to{}));
  const tbb::global_control one_thread{tbb::global_control::max_allowed_parallelism, 1};
  CHECK((answers(lone, 1) == expected));
}
