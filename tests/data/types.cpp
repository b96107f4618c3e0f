#include <catch2/catch.hpp>

#include "data/rows.hpp"
#include "support/helpers.hpp"

using namespace troupe;
using namespace troupe::test;
using namespace std::chrono;
using Catch::Contains;

namespace {

struct street_address {
  std::string street;
  std::optional<int> number;
  bool operator==(const street_address&) const = default;
};

struct order {
  sys_days day;
  std::optional<sys_time<milliseconds>> paid;
  local_seconds shown;
  microseconds took;
  data::decimal price;
  std::vector<std::byte> token;
  std::optional<street_address> to;
  std::map<std::string, std::vector<bool>> marks;
  tensor<float> picture;
  bool operator==(const order&) const = default;
};

std::vector<order> orders() {
  const sys_days day = 2024y / 2 / 29;
  return {{day,
           day + 1500ms,
           local_days{2024y / 1 / 1} + 8h,
           5us,
           {-150, 2},
           {std::byte{0}, std::byte{255}},
           street_address{"High St", 7},
           {{"a", {true, false}}},
           tensor<float>::zeros({2, 3})},
          {day - days{1}, {}, {}, -1us, {INT64_MAX, 2}, {}, {}, {}, tensor<float>::zeros({1, 5})}};
}

}  // namespace

TEST_CASE("times, decimals, structs, maps and tensors of any shape are columns", "[unit]") {
  const data::batch rows = data::batch_of(orders());
  CHECK(rows.schema() ==
        "{day: date32, paid: timestamp[ms, tz=UTC], shown: timestamp[s], took: duration[us], price: "
        "decimal128(38, 2), token: binary, "
        "to: struct<street: string, number: int32>, marks: map<string, list<bool>>, picture: float32[?, ?]}");
  CHECK((data::rows_of<order>(rows) == orders()));
  const auto last = detail::decode<data::batch>(detail::encode(rows.slice(1, 2)));
  CHECK((data::rows_of<order>(last) == std::vector{orders().back()}));
  CHECK((rows.column<year_month_day>("day").front() == 2024y / 2 / 29));
  CHECK(cells<double>(rows, "price").front() == -1.5);
  CHECK_THROWS_WITH(rows.column<std::optional<sys_seconds>>("paid"),
                    Contains("holds timestamp[ms, tz=UTC], not times that fit"));
}

TEST_CASE("those types go through maps, sorts, groups and files") {
  const scratch_folder folder;
  const data::dataset all = data::from_items(orders()).repartition(2).map<[](order each) { return each; }>();
  all.sort("day").write_parquet(folder / "many");
  all.sort(data::descending("price")).write_arrow(folder / "one.arrow");
  const std::vector reversed{orders().back(), orders().front()};
  CHECK((data::read_parquet(folder / "many").take<order>(9) == reversed));
  CHECK((data::read_arrow(folder / "one.arrow").take<order>(9) == reversed));
  CHECK(whole(all.group_by("day").aggregate({data::max("paid"), data::sum("price"), data::sum("took")}))
            .schema() ==
        "{day: date32, max(paid): timestamp[ms, tz=UTC], sum(price): decimal128(38, 2), sum(took): "
        "duration[us]}");
  CHECK(all.filter(data::col("day") >= sys_days{2024y / 2 / 29}).count() == 1);
  CHECK_THROWS_WITH(data::from_items(orders()).sort("to"),
                    Contains("column 'to'") && Contains("has no order"));
}

TEST_CASE("a map of rows keeps the zone and the encoding that its C++ types cannot say") {
  struct event {
    sys_time<milliseconds> at;
    std::string kind;
  };
  const scratch_folder folder;
  const data::dataset events =
      data::read_csv(folder.write("a.csv", "at,kind\n2024-01-01T10:00:00+01:00,a\n"),
                     {.types = {{"at", "timestamp[ms, tz=Europe/Oslo]"}, {"kind", "dictionary<string>"}}});
  CHECK(whole(events.map<[](event each) { return each; }>()) == whole(events));
  CHECK(whole(events).column<std::string>("kind")[0] == "a");
}
