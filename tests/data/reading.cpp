#include <catch2/catch.hpp>

#include "data/rows.hpp"
#include "support/helpers.hpp"
#include "support/signals.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

std::int64_t unchanged_id(std::int64_t id) {
  return id;
}

data::batch stuck_in_first_epoch(const data::batch& rows, data::map_context context, const signals& board) {
  if (context.epoch == 0 && rows.column<std::int64_t>("id")[0] > 0) {
    board.raise("stuck");
    if (eventually(is_cancelled)) board.raise("cancelled");
  }
  return rows;
}

std::uint64_t stored_bytes() {
  std::uint64_t total = 0;
  for (const node_info& node : nodes()) total += store_of(node.id).used_bytes;
  return total;
}

numbers joined(numbers first, const numbers& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

TEST_CASE("drop_last leaves out the short batch of each epoch") {
  const auto pipe = data::range(10).repartition(3).repeat(2);
  CHECK(sizes_of(pipe.iter_batches({.batch_size = 4, .drop_last = true, .prefetch = GENERATE(0, 3)})) ==
        numbers{4, 4, 4, 4});
}

TEST_CASE("a shuffle buffer mixes each stretch of rows, anew in each epoch") {
  const auto pipe = data::range(100).repartition(7).repeat(2).with_options({.seed = 1});
  const numbers ids = ids_of(pipe.iter_batches({.batch_size = 8, .shuffle_buffer = 30}));
  REQUIRE(ids.size() == 200);
  const numbers first(ids.begin(), ids.begin() + 30);
  CHECK(first != up_to(30));
  CHECK(sorted(first) == up_to(30));
  CHECK(first != numbers(ids.begin() + 100, ids.begin() + 130));
  CHECK(sorted({ids.begin() + 100, ids.end()}) == up_to(100));
  CHECK(ids_of(pipe.iter_batches({.shuffle_buffer = 30})) == ids);
}

TEST_CASE("a reading goes on from the position after any batch, even without a seed") {
  const auto pipe = data::range(45)
                        .repartition(6)
                        .map_batches<without_thirds>()
                        .window({.blocks = 2})
                        .repeat(2)
                        .random_shuffle_each_window();
  data::batch_options options{
      .batch_size = GENERATE(5, 7), .prefetch = GENERATE(0, 2), .shuffle_buffer = GENERATE(0, 10, 12)};
  const data::batch_stream unbroken = pipe.iter_batches(options);
  numbers all;
  std::vector<std::pair<numbers, std::string>> stops{{all, unbroken.position()}};
  for (const data::batch& rows : unbroken) {
    all = joined(all, cells<std::int64_t>(rows, "id"));
    stops.emplace_back(all, unbroken.position());
  }
  REQUIRE(all.size() == 60);
  for (const auto& [before, position] : stops) {
    options.from = position;
    CHECK(joined(before, ids_of(pipe.iter_batches(options))) == all);
  }
}

TEST_CASE("epochs go on from a position that was saved in one of them") {
  const auto pipe = data::range(4).repeat(3);
  auto epochs = pipe.iter_epochs().begin();
  const data::batch_stream second = (++epochs)->iter_batches({.batch_size = 3});
  CHECK(second.begin()->rows() == 3);
  std::vector<std::pair<std::int64_t, numbers>> rest;
  for (const auto& epoch : pipe.iter_epochs({.from = second.position()}))
    rest.emplace_back(epoch.index(), ids_of(epoch.iter_batches({.batch_size = 3})));
  CHECK(rest == decltype(rest){{1, {3}}, {2, up_to(4)}});
}

TEST_CASE("a seed's order and a position do not depend on what functions are called") {
  const data::dataset ids = data::range(50).with_options({.seed = 1});
  const data::batch_stream first =
      ids.map<[](std::int64_t id) { return id; }>().iter_batches({.shuffle_buffer = 50});
  const data::dataset renamed = ids.map<unchanged_id>();
  const data::batch_stream second = renamed.iter_batches({.shuffle_buffer = 50, .from = first.position()});
  CHECK(ids_of(first) == ids_of(second));
}

TEST_CASE("a position from another plan, a later version or nowhere is refused") {
  std::string position = data::range(10).iter_batches().position();
  CHECK_THROWS_WITH(data::range(11).iter_batches({.from = position}), Contains("another plan"));
  CHECK_THROWS_WITH(data::range(10).iter_batches({.shuffle_buffer = 4, .from = position}),
                    Contains("shuffle_buffer of 0"));
  CHECK_THROWS_AS(data::range(10).iter_batches({.from = "page 3"}), input_error);
  position.replace(position.find("\"version\":1"), 11, "\"version\":2");
  CHECK_THROWS_WITH(data::range(10).iter_batches({.from = position}), Contains("version 2"));
}

TEST_CASE_METHOD(with_signals, "leaving an epoch stops its work, and the next begins at its first window") {
  const auto pipe =
      data::range(6).repartition(3).window({.blocks = 1}).repeat(2).map_batches<stuck_in_first_epoch>(board);
  const data::batch_options options{.prefetch = GENERATE(0, 2)};
  auto epochs = pipe.iter_epochs().begin();
  for (const data::batch& rows : epochs->iter_batches(options)) {
    CHECK(rows.rows() == 2);
    REQUIRE(board.await("stuck"));
    break;
  }
  CHECK(board.await("cancelled"));
  CHECK(ids_of((++epochs)->iter_batches(options)) == up_to(6));
}

TEST_CASE("leaving an epoch frees its blocks, while the run goes on") {
  REQUIRE(eventually([] { return stored_bytes() == 0; }));
  const auto pipe = data::range(2'000'000).window({.blocks = 4}).repeat(2).random_shuffle_each_window();
  auto epochs = pipe.iter_epochs().begin();
  {
    const data::batch_stream batches = epochs->iter_batches();
    CHECK(batches.begin()->rows() > 0);
    CHECK(stored_bytes() > 0);
  }
  CHECK(eventually([] { return stored_bytes() == 0; }));
}

TEST_CASE("the source stalls once the budget is spent") {
  const auto seen = actor<counts>().remote();
  const auto rows = data::range(100'000).repartition(100).map_batches<counted>(seen);
  std::int64_t read = 0;
  for (const data::batch& block : rows.with_options({.budget_bytes = 8000}).iter_batches()) {
    read += block.rows();
    // Until a block's size is known, each of up to 6 CPUs may make one.
    REQUIRE(total_of(seen) <= std::max<std::int64_t>(read + 1000, 7000));
  }
  CHECK(read == 100'000);
}
