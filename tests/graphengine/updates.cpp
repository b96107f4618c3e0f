#include <fmt/core.h>

#include <numeric>
#include <random>

#include "format/manifest.hpp"
#include "graphengine/helpers.hpp"

namespace {

using namespace troupe::graph;
using namespace troupe::test;
using Catch::Contains;

constexpr int id_count = 60;

/// Lines of a temporal edge list, with repeated edges, several types and some features.
std::string random_edges(std::mt19937& random, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    const auto below = [&](unsigned limit) { return random() % limit; };
    const auto source = below(1 + below(id_count));
    const auto target = below(id_count);
    const auto created = below(50);
    // Of repeated edges the first is read, so a feature follows from the edge's ends.
    text += fmt::format("{},{},{},{},{},{},float32,1,{}\n", source, below(3), target, below(4), created,
                        below(2) ? -1 : static_cast<int>(created + 1 + below(20)), (source * 100) + target);
  }
  return text;
}

std::string nodes_from(int first, int last) {
  std::string text;
  for (int id = first; id < last; ++id)
    text += fmt::format("{0},-1,{1},{2},0,-1,float32,2,{0},{1}\n", id, id % 2, 1 + (id % 5));
  return text;
}

template <class T>
void note(std::vector<double>& all, const troupe::tensor<T>& values) {
  for (const T each : values) all.push_back(static_cast<double>(each));
}

/// What every kind of query says, seeded ones included, by the query's name.
std::map<std::string, std::vector<double>> answers_of(const client& g) {
  std::map<std::string, std::vector<double>> all;
  ids nodes(id_count + 2);
  std::iota(nodes.begin(), nodes.end(), 0);
  note(all["types"], g.node_types(nodes));
  note(all["features"], g.node_features<float>(nodes, {{0, 2}}));
  for (const timestamps& time : {timestamps{}, timestamps{25}}) {
    for (const type_set& types : {type_set{all_types}, type_set{1}, type_set{0, 2}}) {
      const neighbor_list near = g.neighbors(nodes, types, time);
      note(all["neighbors"], near.ids);
      note(all["neighbors"], near.weights);
      note(all["neighbors"], near.created);
      note(all["counts"], g.neighbor_count(nodes, types, time));
      for (int strategy = 0; strategy <= static_cast<int>(sampling::ppr); ++strategy) {
        note(all[fmt::format("strategy {}", strategy)],
             g.sample_neighbors(nodes, types, {4, static_cast<sampling>(strategy), 7, time}).ids);
      }
      note(all["walks"], g.random_walk(nodes, types, 3, {.p = 2, .q = 0.5, .seed = 7, .timestamps = time}));
    }
  }
  for (const sampling strategy : {sampling::weighted, sampling::uniform, sampling::without_replacement}) {
    note(all["drawn nodes"], g.sample_nodes(20, all_types, {strategy, 7}).ids);
    const auto edges = g.sample_edges(20, {0, 1}, {strategy, 7});
    note(all["drawn edges"], edges);
    note(all["edge features"], g.edge_features<float>(edges, {{0, 1}}));
    note(all["subgraphs"], g.sample_subgraph({0, 1, 2}, {3, 2}, {strategy, 7}).nodes);
  }
  note(all["negatives"], g.sample_negatives(nodes, 2, {.seed = 7}));
  return all;
}

}  // namespace

TEST_CASE("a graph that was added to in steps answers as one converted whole") {
  std::mt19937 random{GENERATE(1U, 2U, 3U)};
  const convert_options options{.format = "edgelist", .edgelist_options = R"({"is_temporal": true})"};
  convert_options adding = options;
  adding.append = true;
  std::string all = nodes_from(0, 24) + random_edges(random, 2000);
  const converted grown{all, options};
  for (int step = 0; step < 12; ++step) {
    const std::string more =
        nodes_from(24 + (3 * step), 27 + (3 * step)) + random_edges(random, 1 << random() % 8);
    const summary now = convert(grown.scratch.write("more.csv", more), grown.path, adding);
    all += more;
    if (step % 4 != 3) continue;
    const converted whole{all, options};
    CHECK(now == whole.summary);
    CHECK(internal::read_manifest(grown.path).layers.size() > 1);
    const auto expected = answers_of(load(whole.path, {.shards = 1}));
    for (const auto& [query, found] : answers_of(load(grown.path, {.shards = 2, .direct = step == 3}))) {
      INFO(query << " after step " << step);
      CHECK((found == expected.at(query)));
    }
  }
}

TEST_CASE("an addition that fails leaves the graph as it was, and one that succeeds leaves a loaded one") {
  const converted graph{"src,dst\n1,2\n"};
  const client before = load(graph.path);
  CHECK_THROWS_WITH(convert(graph.scratch.write("bad.csv", "src,dst,weight\n1,3,1\n1,4,heavy\n"), graph.path,
                            {.append = true}),
                    Contains("bad.csv:3"));
  CHECK(info(graph.path, {.check = true}) == graph.summary);

  convert(graph.scratch.write("more.csv", "src,dst\n1,3\n3,1\n"), graph.path, {.append = true});
  CHECK(list(before.neighbors({1}).ids) == ids{2});
  const client after = load(graph.path);
  CHECK(list(after.neighbors({1}).ids) == ids{2, 3});
  CHECK(after.node_count() == 3);
  CHECK(after.version() != before.version());
}
