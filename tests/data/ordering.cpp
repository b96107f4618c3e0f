#include <catch2/catch.hpp>
#include <cmath>

#include "data/rows.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

struct sale {
  std::optional<std::string> shop;
  std::optional<double> price;
  std::int64_t id;
};

data::dataset sales() {
  return data::from_items<sale>(
             {{"b", 2, 0}, {{}, 7, 1}, {"a", {}, 2}, {"b", 6, 3}, {"c", NAN, 4}, {"b", {}, 5}, {"B", -1, 6}})
      .repartition(GENERATE(1, 3, 9));
}

struct keyed {
  std::int64_t key;
  std::int64_t id;
};

keyed with_key(std::int64_t id, std::int64_t keys) {
  return {id * 7919 % keys, id};
}

}  // namespace

TEST_CASE("a sort keeps the order of equal keys, and puts NaN and then nulls last") {
  const auto rows = sales();
  CHECK(ids_in(rows.sort("shop")) == numbers{6, 2, 0, 3, 5, 4, 1});
  CHECK(ids_in(rows.sort("price")) == numbers{6, 0, 3, 1, 4, 2, 5});
  CHECK(ids_in(rows.sort(data::descending("price"))) == numbers{1, 3, 0, 6, 4, 2, 5});
  CHECK(ids_in(rows.sort({data::descending("shop"), data::descending("id")})) ==
        numbers{4, 5, 3, 0, 2, 6, 1});
  CHECK_THROWS_WITH(ids_in(rows.sort("age")), Contains("no column 'age'"));
}

TEST_CASE("a sort of many blocks divides even equal keys evenly") {
  const std::int64_t keys = GENERATE(1, 5000);
  const auto rows = data::range(7000).repartition(70).map<with_key>(keys).sort("key");
  numbers expected = up_to(7000);
  std::ranges::stable_sort(expected, {}, [&](std::int64_t id) { return with_key(id, keys).key; });
  CHECK(ids_in(rows) == expected);
  CHECK(std::ranges::max(sizes_of(rows.iter_batches())) <= 200);
}

TEST_CASE("groups come in the order of their keys, and aggregates leave out nulls") {
  const data::batch groups = whole(sales().group_by("shop").aggregate(
      {data::count(), data::count("price"), data::sum("id"), data::mean("price").as("usual"),
       data::min("price"), data::max("id"), data::stddev("price")}));
  CHECK(cells<std::optional<std::string>>(groups, "shop") == nullable<std::string>{"B", "a", "b", "c", {}});
  CHECK(cells<int>(groups, "count()") == std::vector{1, 1, 3, 1, 1});
  CHECK(cells<int>(groups, "count(price)") == std::vector{1, 0, 2, 1, 1});
  CHECK(cells<int>(groups, "sum(id)") == std::vector{6, 2, 8, 4, 1});
  CHECK(cells<int>(groups, "max(id)") == std::vector{6, 2, 5, 4, 1});
  const data::batch first = groups.slice(0, 3);
  CHECK(cells<std::optional<double>>(first, "usual") == nullable<double>{-1, {}, 4});
  CHECK(cells<std::optional<double>>(first, "min(price)") == nullable<double>{-1, {}, 2});
  CHECK(cells<std::optional<double>>(first, "stddev(price)") == nullable<double>{{}, {}, std::sqrt(8.0)});
}

TEST_CASE("an aggregate of a whole dataset is exact, or says that it overflowed") {
  CHECK(data::range(100'000).aggregate(data::sum("id")).take<std::int64_t>(2) == numbers{4'999'950'000});
  CHECK_THROWS_WITH(whole(data::from_items(numbers{INT64_MAX, 1}).aggregate(data::sum("item"))),
                    Contains("sum(item): the sum does not fit in int64"));
}

TEST_CASE("a shuffle sends each block's rows evenly to all places") {
  const numbers ids = ids_in(data::range(16'000).repartition(4).random_shuffle({.seed = 3}));
  REQUIRE(sorted(ids) == up_to(16'000));
  std::array<double, 16> moves{};
  for (std::size_t place = 0; place < ids.size(); ++place) ++moves[place / 4000 * 4 + ids[place] / 4000];
  double chi_square = 0;
  for (const double seen : moves) chi_square += (seen - 1000) * (seen - 1000) / 1000;
  CHECK(chi_square < 27.9);  // The 99.9th percentile for 9 degrees of freedom.
}
