#include <set>

#include "graphengine/helpers.hpp"
#include "troupe/data.hpp"

namespace {

using namespace troupe::graph;
using namespace troupe::test;
using Catch::Contains;

/// Users 1 and 2, and films 1, 2 and 3.
struct ratings {
  ratings() {
    from_tables(path,
                {{"user", scratch.write("users.csv", "id,age\n1,30\n2,40\n")},
                 {"film", scratch.write("films.csv", "id,year\n1,1999\n2,2001\n3,1950\n")}},
                {{.source_type = "user",
                  .type = "rates",
                  .target_type = "film",
                  .rows = scratch.write("ratings.csv",
                                        "user,film,stars,day\n1,1,4.5,1970-01-02\n"
                                        "1,2,3.5,1970-01-04\n2,1,5.0,1970-01-03\n"),
                  .created = "day"},
                 {"user", "follows", "user", scratch.write("follows.csv", "src,dst\n1,2\n")}});
  }

  scratch_folder scratch;
  std::filesystem::path path = scratch / "graph";
};

std::set<std::int64_t> own_targets(const client& g, const subgraph& sample) {
  const auto own = g.own_ids(sample.nodes);
  std::set<std::int64_t> all;
  for (const std::int64_t at : sample.hops.at(0).targets) all.insert(own[at]);
  return all;
}

}  // namespace

TEST_CASE("each node type has ids of its own, and types and features go by name") {
  const ratings graph;
  const client g = load(graph.path);
  CHECK(g.node_count() == 5);
  CHECK(g.edge_count("rates") == 3);
  CHECK(list(g.node_features<std::int64_t>(g.ids_of("user", {1, 2}), {"age"})) == ids{30, 40});
  CHECK(list(g.node_features<std::int64_t>(g.ids_of("film", {1, 2}), {"year"})) == ids{1999, 2001});
  CHECK(list(g.own_ids(g.neighbors(g.ids_of("user", {1}), "rates").ids)) == ids{1, 2});
  CHECK_THAT(to_string(g.info()), Contains("rates") && Contains("year") && Contains("film"));
  CHECK_THROWS_WITH(g.node_count("actor"), Contains("no node type 'actor'") && Contains("'film', 'user'"));
}

TEST_CASE("a subgraph takes fanouts by type, a time for each seed, and edges to leave out") {
  const ratings graph;
  const client g = load(graph.path, {.shards = 2, .direct = GENERATE(true, false)});
  const auto user = g.ids_of("user", {1});
  CHECK(g.sample_subgraph(user, {{"rates", {1}}, {"follows", {5}}}).hops[0].sources.size() == 2);
  CHECK(g.sample_subgraph(user, {{"rates", {5}}, {"follows", {0}}}).hops[0].sources.size() == 2);

  constexpr std::int64_t day = 86'400;
  const subgraph timed =
      g.sample_subgraph({user[0], user[0]}, {-1}, {.edge_types = "rates", .seed_times = {day, 3 * day}});
  CHECK(list(timed.hops[0].sources) == ids{0, 1, 1});
  CHECK(list(timed.origins) == ids{0, 1, 0, 1, 1});

  const std::int64_t rates = g.neighbors(user, "rates").types[0];
  const edge_ids hidden{{user[0], g.ids_of("film", {1})[0], rates}};
  CHECK(own_targets(g, g.sample_subgraph(user, {-1}, {.edge_types = "rates", .excluded_edges = hidden})) ==
        std::set<std::int64_t>{2});
}

TEST_CASE("a dataset converts as its file does, and a bad cell is named") {
  const scratch_folder scratch;
  const auto convert_rows = [&](const std::string& name, table_rows rows) {
    from_tables(scratch / name, {}, {{"user", "rates", "film", std::move(rows)}});
    return load(scratch / name).version();
  };
  const std::filesystem::path file = scratch.write("good.csv", "user,film,weight\n1,1,2\n2,1,0.5\n2,7,1\n");
  CHECK(convert_rows("from_dataset", troupe::data::read_csv(file)) == convert_rows("from_file", file));
  CHECK_THROWS_WITH(convert_rows("bad", scratch.write("bad.csv", "user,film,weight\n1,1,2\n2,1,-3\n")),
                    Contains("rates") && Contains("'weight'") && Contains("row 1"));
}
