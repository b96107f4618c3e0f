#include <algorithm>
#include <catch2/catch.hpp>
#include <map>

#include "data/batches/gather.hpp"
#include "data/rows.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

data::batch animals() {
  return {{"id", tensor<std::int64_t>::from({1, 2, 3})},
          {"place", tensor<float>::from(std::vector<float>{1, 1, 1, 2, 2, 2, 3, 3, 3}, {3, 3})},
          {"name", data::text_column::from({"ant", "", "crane"})}};
}

struct sighting {
  std::optional<std::int64_t> count;
  std::array<float, 2> place;
  std::optional<std::string> name;
  std::vector<std::vector<int>> flocks;

  bool operator==(const sighting&) const = default;
};

const std::vector<sighting> sightings{
    {1, {1, 2}, "ant", {{1}, {}, {2, 3}}}, {{}, {3, 4}, "", {}}, {3, {5, 6}, {}, {{4}}}};

}  // namespace

TEST_CASE("a batch gives its columns by name and type", "[unit]") {
  const data::batch rows = animals();
  CHECK(printed(rows) == "Batch(num_rows=3, schema={id: int64, place: float32[3], name: string})");
  CHECK(rows.column<std::int64_t>("id")[2] == 3);
  CHECK(rows.column<std::string>("name")[2] == "crane");
  CHECK_THROWS_WITH(rows.column<float>("id"), "column 'id' holds int64, not float32");
  CHECK_THROWS_WITH(rows.column<std::string>("place"), "column 'place' holds float32[3], not string");
  CHECK_THROWS_WITH(rows.column<float>("age"), Contains("no column 'age' in {id: int64"));
  STATIC_REQUIRE(std::ranges::forward_range<data::text_column>);
  STATIC_REQUIRE(std::ranges::input_range<data::batch_stream>);
}

TEST_CASE("columns that do not form a table are refused by name", "[unit]") {
  const auto two = tensor<float>::zeros({2});
  CHECK_THROWS_WITH((data::batch{{"a", two}, {"b", tensor<float>::zeros({3, 2})}}),
                    Contains("'a' has 2 rows and 'b' has 3"));
  CHECK_THROWS_WITH((data::batch{{"a", two}, {"a", two}}), Contains("two columns named 'a'"));
  CHECK_THROWS_WITH((data::batch{{"a", tensor<float>::zeros(numbers{})}}),
                    Contains("'a' is a single number"));
  CHECK_THROWS_AS(data::list_column(tensor<std::int64_t>::from({0, 3}), two), input_error);
}

TEST_CASE("a slice shares memory, and is encoded without the rest", "[unit]") {
  const data::batch rows = animals();
  const data::batch last = rows.slice(2, 3);
  CHECK(last.column<float>("place").data() == rows.column<float>("place").data() + 6);
  CHECK(last.column<std::string>("name")[0].data() == rows.column<std::string>("name")[2].data());
  CHECK_THROWS_AS(rows.slice(2, 4), input_error);

  const auto decoded = detail::decode<data::batch>(detail::encode(last));
  CHECK(decoded == last);
  CHECK(detail::inside_of(decoded["name"]).buffers.back().text() == "crane");
}

TEST_CASE("structs become columns with nulls, tensors and lists, and come back", "[unit]") {
  const data::batch rows = data::batch_of(sightings);
  CHECK(rows.schema() == "{count: int64, place: float32[2], name: string, flocks: list<list<int32>>}");
  CHECK(rows.nulls("count")[1]);
  CHECK(data::rows_of<sighting>(rows) == sightings);
  const auto last = detail::decode<data::batch>(detail::encode(rows.slice(1, 3)));
  CHECK(data::rows_of<sighting>(last) == std::vector(sightings.begin() + 1, sightings.end()));
  CHECK_THROWS_WITH(cells<std::int64_t>(rows, "count"), Contains("'count' has nulls"));
}

TEST_CASE("a number is read as another type only if it stays the same", "[unit]") {
  const data::batch rows{{"n", tensor<std::int64_t>::from({300, (std::int64_t{1} << 53) + 1})}};
  CHECK(cells<double>(rows.slice(0, 1), "n") == std::vector{300.0});
  CHECK_THROWS_WITH(cells<std::int8_t>(rows, "n"), Contains("holds 300"));
  CHECK_THROWS_WITH(cells<double>(rows, "n"), Contains("holds 9007199254740993"));
}

TEST_CASE("rows of every kind are joined, taken and divided", "[unit]") {
  using namespace detail::datasets;
  const data::batch rows = data::batch_of(sightings);
  const data::batch twice = concatenate({rows.slice(0, 1), {}, rows.slice(1, 3), rows});
  CHECK(take(twice, std::vector<row_index>{3, 1, 5}) == rows);
  CHECK(partitioned(twice, std::vector<std::uint8_t>{2, 0, 2, 0, 2, 0}, 3) ==
        std::vector{take(rows, std::vector<row_index>{1, 0, 2}), rows.slice(0, 0),
                    take(rows, std::vector<row_index>{0, 2, 1})});
  CHECK(concatenate({rows.select({"name"}), animals().select({"id"})}).nulls("id")[2]);
  CHECK_THROWS_WITH(concatenate({rows, rows.with("name", rows["count"])}),
                    Contains("'name' holds string in some rows and int64"));
}

TEST_CASE("all orders of four rows are equally likely", "[unit]") {
  constexpr int expected = 500;
  const data::batch four = data::batch_of(up_to(4));
  std::map<numbers, int> times;
  for (std::uint64_t seed = 0; seed < 24 * expected; ++seed)
    ++times[data::rows_of<std::int64_t>(detail::datasets::shuffled(four, detail::random_stream{seed}))];
  REQUIRE(times.size() == 24);
  double chi_square = 0;
  for (const auto& [order, seen] : times)
    chi_square += 1.0 * (seen - expected) * (seen - expected) / expected;
  CHECK(chi_square < 49.7);  // The 99.9th percentile for 23 degrees of freedom.
}

TEST_CASE("a column of values keeps what an item held when it was added", "[unit]") {
  auto reused = tensor<int>::zeros({1000});
  const std::span<int> cells = reused.mutable_values();
  data::value_column column;
  for (const int number : {1, 2}) {
    std::ranges::fill(cells, number);
    column.push_back(reused);
  }
  CHECK(column.row<tensor<int>>(0)[999] == 1);
  CHECK(column.row<tensor<int>>(1)[999] == 2);
}
