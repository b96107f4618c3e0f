#include <catch2/catch.hpp>
#include <set>

#include "data/rows.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;
using data::col;

namespace {

struct receipt {
  std::optional<std::int32_t> shop;
  std::int64_t id;
};

struct shop {
  std::optional<std::int64_t> shop;
  std::int64_t size;
};

using pairs = std::multiset<std::pair<std::optional<std::int64_t>, std::optional<std::int64_t>>>;

/// The ids and sizes that a join must give, by trying every pair.
pairs by_nested_loops(const std::vector<receipt>& receipts, const std::vector<shop>& shops,
                      data::join_kind kind) {
  using enum data::join_kind;
  pairs all;
  std::set<std::int64_t> matched_receipts;
  std::set<std::int64_t> matched_shops;
  for (const receipt& left : receipts) {
    for (const shop& right : shops) {
      if (!left.shop || left.shop != right.shop) continue;
      if (kind <= full_outer) all.emplace(left.id, right.size);
      matched_receipts.insert(left.id);
      matched_shops.insert(right.size);
    }
  }
  for (const receipt& left : receipts) {
    if (matched_receipts.contains(left.id) ? kind == left_semi
                                           : kind == left_outer || kind == full_outer || kind == left_anti)
      all.emplace(left.id, std::nullopt);
  }
  for (const shop& right : shops) {
    if (matched_shops.contains(right.size) ? kind == right_semi
                                           : kind == right_outer || kind == full_outer || kind == right_anti)
      all.emplace(std::nullopt, right.size);
  }
  return all;
}

pairs pairs_in(const data::batch& rows) {
  const auto column = [&](const std::string& name) {
    return rows.schema().find(name + ':') == std::string::npos
               ? nullable<std::int64_t>(rows.rows())
               : cells<std::optional<std::int64_t>>(rows, name);
  };
  pairs all;
  const nullable<std::int64_t> sizes = column("size");
  for (std::size_t row = 0; const auto& id : column("id")) all.emplace(id, sizes[row++]);
  return all;
}

struct spread {
  void add(const data::batch& rows) {
    for (const std::int64_t id : rows.column<std::int64_t>("id")) merge({id, id});
  }
  void merge(const spread& other) { *this = {std::min(least, other.least), std::max(most, other.most)}; }
  std::int64_t result() const { return most - least; }

  std::int64_t least = INT64_MAX;
  std::int64_t most = INT64_MIN;
};

std::int64_t unless_unlucky(std::int64_t id) {
  if (id % 10 == 3) throw std::domain_error{"unlucky"};
  return id;
}

}  // namespace

TEST_CASE("every kind of join gives the pairs that nested loops do, broadcast or shuffled") {
  std::vector<receipt> receipts;
  std::vector<shop> shops;
  receipts.reserve(200);
  shops.reserve(40);
  for (int id = 0; id < 200; ++id)
    receipts.push_back({id % 17 == 0 ? std::nullopt : std::optional{id % 30}, id});
  for (int size = 0; size < 40; ++size)
    shops.push_back({size % 13 == 0 ? std::nullopt : std::optional<std::int64_t>{10 + size % 35}, size});
  const auto kind = static_cast<data::join_kind>(GENERATE(range(0, 8)));
  // The second limit lets only the shops be broadcast, and over 64 partitions take two rounds.
  const auto [limit, partitions] =
      GENERATE(table<std::int64_t, std::int64_t>({{1 << 20, 1}, {1000, 1}, {0, 1}, {0, 70}}));
  CAPTURE(kind, limit, partitions);
  const data::dataset joined = data::from_items(receipts).repartition(3).join(
      data::from_items(shops).repartition(2), "shop",
      {.kind = kind, .broadcast_bytes = limit, .partitions = partitions});
  CHECK((pairs_in(whole(joined)) == by_nested_loops(receipts, shops, kind)));
}

TEST_CASE("a join names its columns, and says what it cannot do") {
  const data::dataset left = data::range(3).with_column("name", "left");
  const data::dataset right = data::from_batch(
      {{"key", data::column_of(numbers{2, 5})}, {"name", data::text_column::from({"b", "e"})}});
  const data::batch rows =
      whole(left.join(right, "id",
                      {.kind = data::join_kind::full_outer, .right_keys = {"key"}, .right_suffix = "_r"})
                .sort("id"));
  CHECK(rows.schema() == "{id: int64, name: string, name_r: string}");
  CHECK(cells<std::int64_t>(rows, "id") == numbers{0, 1, 2, 5});
  CHECK_THROWS_WITH(left.join(right, "id", {.right_keys = {"key"}}),
                    Contains("a column 'name'") && Contains("suffix"));
  CHECK_THROWS_WITH(left.join(right, "id", {.right_keys = {"name"}}),
                    Contains("holds int64 in some rows and string"));
  CHECK(whole(left.join(right.filter(col("key") > 9), "id",
                        {.kind = data::join_kind::left_outer, .right_keys = {"key"}, .left_suffix = "_l"}))
            .schema() == "{id: int64, name_l: string, name: string}");
  CHECK_THAT(to_dot(left.join(right, "name", {.kind = data::join_kind::left_anti})),
             Contains("left anti on name"));
}

TEST_CASE("expressions filter rows and compute columns") {
  const data::dataset rows =
      data::range(10).with_column("half", col("id") / 2).filter(col("id") % 3 == 0 && !col("id").is_in({6}));
  CHECK(cells<double>(whole(rows), "half") == std::vector{0.0, 1.5, 4.5});
  CHECK_THROWS_WITH(rows.filter(col("id") + 1), Contains("id + 1: a filter needs bool"));
}

TEST_CASE("groups go to a function whole, and to an aggregate of the user's own in parts") {
  const data::groups by_three =
      data::range(100).repartition(7).with_column("key", col("id") % 3).group_by("key");
  CHECK(cells<int>(whole(by_three.aggregate(data::aggregate_with<spread>("spread"))), "spread") ==
        std::vector{99, 96, 96});
  CHECK(by_three.map_groups<[](const data::batch& group) { return group.rows(); }>().take<int>(9) ==
        std::vector{34, 33, 33});
}

TEST_CASE("a row for which a map throws is named, or skipped on request") {
  const data::dataset rows = data::range(20).repartition(2);
  CHECK_THROWS_WITH(whole(rows.map<unless_unlucky>()),
                    Contains(R"(unless_unlucky, at the row {"id":3})") && Contains("unlucky"));
  const data::dataset rest = rows.map<unless_unlucky>({.on_error = data::on_error::skip});
  CHECK(rest.count() == 18);
  CHECK(rest.stats()["unless_unlucky"].skipped_rows == 2);
}
