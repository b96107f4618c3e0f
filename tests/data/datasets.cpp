#include <catch2/catch.hpp>
#include <stdexcept>

#include "data/rows.hpp"
#include "support/helpers.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

data::batch scaled(const data::batch& rows, std::int64_t factor, std::optional<std::int64_t> offset) {
  auto ids = rows.column<std::int64_t>("id");
  for (std::int64_t& id : ids.mutable_values()) id = id * factor + offset.value_or(0);
  return {{"id", ids}};
}

data::batch fussy(const data::batch& rows) {
  if (rows.column<std::int64_t>("id")[0] >= 5) throw std::out_of_range{"too many"};
  return rows;
}

std::int64_t sum_of_range(std::int64_t rows) {
  const numbers ids = ids_of(data::range(rows).repartition(3).iter_batches());
  return std::accumulate(ids.begin(), ids.end(), std::int64_t{0});
}

struct point {
  std::int64_t id;
  std::string label;

  bool operator==(const point&) const = default;
};

point labelled(std::int64_t id, const std::string& prefix) {
  return {id, prefix + std::to_string(id)};
}

bool is_odd(const point& row) {
  return row.id % 2 == 1;
}

numbers copies(const point& row) {
  return numbers(row.id, row.id);
}

data::batch own_size(const data::batch& rows) {
  return {{"id", tensor<std::int64_t>::from({rows.rows()})}};
}

data::batch lopsided(const data::batch& rows) {
  return rows.with("extra", tensor<float>::zeros({2}));
}

struct subgraph {
  tensor<std::int64_t> seeds;
  numbers edges;
};

subgraph sampled(const data::batch& rows) {
  return {rows.column<std::int64_t>("id"), up_to(7)};
}

class scaler {
public:
  scaler(std::int64_t factor, const handle<counts>& constructed) : factor_{factor} {
    constructed.method<&counts::add>().remote(1).get();
  }
  data::batch operator()(const data::batch& rows) const { return scaled(rows, factor_, {}); }

private:
  std::int64_t factor_;
};

}  // namespace

TEST_CASE("repartition keeps the order and evens out the blocks") {
  const auto even = data::range(2708).repartition(5);
  CHECK(sizes_of(even.iter_batches()) == numbers{542, 542, 542, 541, 541});
  CHECK(ids_of(even.iter_batches()) == up_to(2708));

  const auto uneven = data::range(12).repartition(6).map_batches<without_thirds>().repartition(3);
  CHECK(printed(uneven) == "Dataset(num_blocks=3, num_rows=?, schema=?)");
  CHECK(sizes_of(uneven.iter_batches()) == numbers{3, 3, 2});
  CHECK(ids_of(uneven.iter_batches()) == numbers{1, 2, 4, 5, 7, 8, 10, 11});
  CHECK(uneven.count() == 8);
}

TEST_CASE("maps take constants, refs and optional arguments, and large blocks pass through the store") {
  const auto rows = data::range(200'000).repartition(2).map_batches<scaled>(2).repartition(3);
  numbers expected = up_to(200'000);
  for (std::int64_t& id : expected) id = id * 6 + 1;
  const bool same =
      ids_of(rows.map_batches<scaled>(put(3), 1).iter_batches({.batch_size = 4096})) == expected;
  CHECK(same);
}

TEST_CASE("map, filter and flat_map work on rows as C++ values") {
  const auto points = data::range(6).repartition(2).map<labelled>("p");
  CHECK(points.take<point>(2) == std::vector<point>{{0, "p0"}, {1, "p1"}});
  CHECK(points.filter<is_odd>().select({"label"}).take<std::string>(9) == strings{"p1", "p3", "p5"});
  CHECK(points.limit(4).flat_map<copies>().take<std::int64_t>(9) == numbers{1, 2, 2, 3, 3, 3});
  CHECK_THROWS_WITH(whole(points.select({"age"})), Contains("no column 'age'"));
}

TEST_CASE("a map's batch size holds across blocks") {
  CHECK(ids_in(data::range(100).repartition(7).map_batches<own_size>({.batch_size = 30})) ==
        numbers{30, 30, 30, 10});
}

TEST_CASE("a map's columns must be of one length, unless it returns a whole value") {
  CHECK_THROWS_WITH(data::range(5).map_batches<lopsided>().count(),
                    Contains("'id' has 5 rows and 'extra' has 2"));
  numbers seeds;
  for (const subgraph& each : data::range(10).map_batches<sampled>({.batch_size = 4}).iter_rows<subgraph>()) {
    CHECK(each.edges == up_to(7));
    seeds.push_back(std::ssize(each.seeds));
  }
  CHECK(seeds == numbers{4, 4, 2});
}

TEST_CASE("a pool of 2 over 10 windows constructs its class twice") {
  const auto constructed = actor<counts>().remote();
  const auto windows = data::range(100).repartition(20).window({.blocks = 2});
  const numbers ids = ids_in(windows.map_batches<scaler>({.actors = 2}, 3, constructed));
  CHECK(ids.size() == 100);
  CHECK(ids.back() == 297);
  CHECK(total_of(constructed) == 2);
}

TEST_CASE("pools that would starve their own plan are refused") {
  int cpus = 0;
  for (const node_info& node : nodes()) cpus += static_cast<int>(node.cpus);
  const auto constructed = actor<counts>().remote();
  const auto pooled = [&](int actors) {
    return data::range(9).map_batches<scaler>({.actors = actors, .cpus = 1}, 1, constructed);
  };
  CHECK_THROWS_AS(ids_in(pooled(cpus + 1)), unschedulable_error);
  CHECK_THROWS_WITH(ids_in(pooled(cpus).random_shuffle()), Contains("lower `actors`"));
  CHECK(ids_in(pooled(cpus)) == up_to(9));
}

TEST_CASE("blocks with other columns get nulls, and types that nothing holds are refused at once") {
  const auto mixed = data::range(2).union_with(data::range(2).map<labelled>("p"));
  CHECK(mixed.take(4).schema() == "{id: int64, label: string}");
  CHECK(ids_in(mixed.sort("id")) == numbers{0, 0, 1, 1});
  CHECK_THROWS_WITH(data::from_items({1.5}).union_with(data::from_items({std::string{"a"}})),
                    Contains("'item' holds float64"));
}

TEST_CASE("the two sides of a zip are shuffled apart, unless they were given one seed") {
  const auto are_in_step = [](const data::dataset& side) {
    const data::batch both = whole(side.zip(side));
    return both["id"] == both["id_1"];
  };
  CHECK_FALSE(are_in_step(data::range(100).random_shuffle()));
  CHECK(are_in_step(data::range(100).random_shuffle({.seed = 1})));
}

TEST_CASE("the epochs after a failure fail too") {
  for (const data::epoch& each : data::range(10).repartition(2).repeat(3).map_batches<fussy>().iter_epochs())
    CHECK_THROWS_WITH(ids_of(each.iter_batches()), Contains("too many"));
}

TEST_CASE("items and tensors become rows") {
  CHECK(data::from_items<point>({{1, "a"}, {2, "b"}}).take<point>(5) ==
        std::vector<point>{{1, "a"}, {2, "b"}});
  const auto pairs = data::from_tensor(tensor<float>::from(std::vector<float>{1, 2, 3, 4, 5, 6}, {3, 2}));
  CHECK(printed(pairs) == "Dataset(num_blocks=1, num_rows=3, schema={data: float32[2]})");
  CHECK(pairs.repartition(2).take<std::array<float, 2>>(3).back() == std::array<float, 2>{5, 6});
}

TEST_CASE("union follows one dataset with another, and zip sets them side by side") {
  const auto five = data::range(5).repartition(2);
  CHECK(ids_in(five.union_with(five.limit(2))) == numbers{0, 1, 2, 3, 4, 0, 1});
  const data::batch both = whole(five.zip(data::range(8).repartition(4).map_batches<without_thirds>()));
  CHECK(cells<std::int64_t>(both, "id") == up_to(5));
  CHECK(cells<std::int64_t>(both, "id_1") == numbers{1, 2, 4, 5, 7});
  CHECK_THROWS_WITH(whole(five.zip(five.limit(4))), Contains("the second has only 4 rows"));
  CHECK_THROWS_WITH(whole(five.limit(4).zip(five)), Contains("the first has only 4 rows"));
}

TEST_CASE("a materialised dataset is computed once") {
  const auto seen = actor<counts>().remote();
  const auto kept = data::range(9).repartition(3).map_batches<counted>(seen).materialize();
  CHECK(printed(kept) == "Dataset(num_blocks=3, num_rows=9, schema={id: int64})");
  CHECK(ids_in(kept) == up_to(9));
  CHECK(sorted(ids_in(kept.random_shuffle())) == up_to(9));
  CHECK(total_of(seen) == 9);
}

TEST_CASE("a limit stops an enormous dataset") {
  CHECK(ids_in(data::range(1'000'000'000'000).map_batches<without_thirds>().limit(3)) == numbers{1, 2, 4});
}

TEST_CASE("a batch outlives the stream that gave it") {
  const data::batch first = *data::range(100'000).repartition(2).iter_batches().begin();
  CHECK(first.column<std::int64_t>("id")[49'999] == 49'999);
}

TEST_CASE("a task can read a dataset") {
  CHECK(task<sum_of_range>().remote(100).get(wait_limit) == 4950);
}

TEST_CASE("a map that throws fails the reader, after the blocks before it") {
  const auto batches =
      data::range(10).repartition(2).map_batches<fussy>().map_batches<scaled>(1).iter_batches();
  CHECK(batches.begin()->rows() == 5);
  CHECK_THROWS_WITH(*++batches.begin(),
                    Contains(R"({"id":5}: fussy threw std::out_of_range)") && Contains("too many"));
  CHECK_THROWS_AS(*batches.begin(), task_error);
}

TEST_CASE("arguments out of range are refused by name") {
  const auto rows = data::range(10);
  CHECK_THROWS_WITH(data::range(-1),
                    Contains("range's number of rows must be from 0 to") && Contains("not -1"));
  CHECK_THROWS_WITH(rows.repartition(0), Contains("repartition's blocks"));
  CHECK_THROWS_WITH(rows.repartition(2'000'000'000), Contains("from 1 to 1000000000"));
  CHECK_THROWS_WITH(rows.window({.blocks = 0}), Contains("window's blocks"));
  CHECK_THROWS_WITH(rows.repeat(0), Contains("repeat's epochs"));
  CHECK_THROWS_WITH(rows.repeat(2).repeat(2), Contains("repeats already"));
  CHECK_THROWS_WITH(rows.repeat().count(), Contains("for ever"));
  CHECK_THROWS_WITH(rows.iter_batches({.batch_size = 0}), Contains("batch_size"));
}
