#include <algorithm>
#include <catch2/catch.hpp>
#include <map>

#include "batches/row_sequence.hpp"
#include "blocks/permutation.hpp"
#include "data/rows.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;
using detail::datasets::permutation;

namespace {

data::batch animals() {
  return {{"id", tensor<std::int64_t>::from({1, 2, 3})},
          {"place", tensor<float>::from(std::vector<float>{1, 1, 1, 2, 2, 2, 3, 3, 3}, {3, 3})},
          {"name", data::text_column::from({"ant", "", "crane"})}};
}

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
  STATIC_REQUIRE(std::ranges::input_range<data::stream<data::batch>>);
}

TEST_CASE("columns that do not form a table are refused by name", "[unit]") {
  const auto two = tensor<float>::zeros({2});
  CHECK_THROWS_WITH((data::batch{{"a", two}, {"b", tensor<float>::zeros({3, 2})}}),
                    Contains("'a' has 2 rows and 'b' has 3"));
  CHECK_THROWS_WITH((data::batch{{"a", two}, {"a", two}}), Contains("two columns named 'a'"));
  CHECK_THROWS_WITH((data::batch{{"a", tensor<float>::zeros(numbers{})}}),
                    Contains("'a' is a single number"));
  CHECK_THROWS_AS(data::text_column(tensor<std::int64_t>::from({0, 1}), {}), input_error);
}

TEST_CASE("a slice shares memory, and is encoded without the rest", "[unit]") {
  const data::batch rows = animals();
  const data::batch last = rows.slice(2, 3);
  CHECK(last.column<float>("place").data() == rows.column<float>("place").data() + 6);
  CHECK(last.column<std::string>("name")[0].data() == rows.column<std::string>("name")[2].data());
  CHECK_THROWS_AS(rows.slice(2, 4), input_error);

  const auto decoded = detail::decode<data::batch>(detail::encode(last));
  CHECK(decoded == last);
  CHECK(decoded.column<std::string>("name").bytes().text() == "crane");
}

TEST_CASE("rows are sliced and taken across batches", "[unit]") {
  const data::batch rows = animals();
  detail::datasets::row_sequence parts;
  for (const data::batch& part : {rows.slice(0, 1), data::batch{}, rows.slice(1, 3), rows})
    parts.push_back(part);
  CHECK(parts.slice(0, 3) == rows);
  CHECK(parts.take(numbers{3, 1, 5}) == rows);
  CHECK(parts.slice(4, 6).column<float>("place").data() == rows.column<float>("place").data() + 3);
  CHECK_THROWS_WITH(parts.push_back({{"id", tensor<float>::zeros({1})}}),
                    Contains("followed by {id: float32}"));
}

TEST_CASE("a permutation has every position once, however it is divided", "[unit]") {
  const std::int64_t size = GENERATE(0, 1, 2, 255, 256, 257, 5000);
  const permutation order{size, detail::random_stream{7}};
  numbers joined = order.at({0, size / 3});
  std::ranges::copy(order.at({size / 3, size}), std::back_inserter(joined));
  CHECK(joined == order.at({0, size}));
  std::ranges::sort(joined);
  CHECK(joined == up_to(size));
}

TEST_CASE("all orders of four rows are equally likely", "[unit]") {
  constexpr int expected = 500;
  std::map<numbers, int> times;
  for (std::uint64_t seed = 0; seed < 24 * expected; ++seed) {
    ++times[permutation{4, detail::random_stream{seed}}.at({0, 4})];
  }
  REQUIRE(times.size() == 24);
  double chi_square = 0;
  for (const auto& [order, seen] : times)
    chi_square += 1.0 * (seen - expected) * (seen - expected) / expected;
  CHECK(chi_square < 49.7);  // The 99.9th percentile for 23 degrees of freedom.
}
