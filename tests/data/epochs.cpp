#include <algorithm>
#include <catch2/catch.hpp>

#include "data/rows.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

data::pipeline three_windows() {
  return data::range(2708).repartition(5).window({.blocks = 2});
}

std::vector<numbers> epochs_of(const data::pipeline& pipe) {
  std::vector<numbers> epochs;
  for (const auto& epoch : pipe.iter_epochs()) epochs.push_back(ids_of(epoch.iter_batches()));
  return epochs;
}

}  // namespace

TEST_CASE("batches span windows but not epochs") {
  CHECK(sizes_of(three_windows().repeat(2).iter_batches({.batch_size = 1200})) ==
        numbers{1200, 1200, 308, 1200, 1200, 308});
  CHECK(three_windows().repeat(2).count() == 5416);
  CHECK(epochs_of(three_windows()) == std::vector(1, up_to(2708)));
}

TEST_CASE("stages before repeat run once, stages after it in every epoch, and neither until read") {
  const auto before = actor<tally>().remote();
  const auto after = actor<tally>().remote();
  const auto pipe = three_windows().map_batches<counted>(before).repeat(3).map_batches<counted>(after);
  CHECK(printed(pipe) == "DatasetPipeline(num_windows=9, num_stages=3)");
  CHECK(total_of(before) == 0);
  CHECK(epochs_of(pipe) == std::vector(3, up_to(2708)));
  CHECK(total_of(before) == 2708);
  CHECK(total_of(after) == 8124);
}

TEST_CASE("a shuffle stays within windows, differs between them and between epochs, and follows its seed") {
  const std::int64_t blocks = GENERATE(2, 50);
  const auto windows = data::range(600).repartition(2 * blocks).window({.blocks = blocks}).repeat(2);
  const auto epochs = epochs_of(windows.random_shuffle_each_window({.seed = 1}));
  CHECK(epochs[0] != epochs[1]);
  CHECK(epochs == epochs_of(windows.random_shuffle_each_window({.seed = 1})));
  CHECK(epochs != epochs_of(windows.random_shuffle_each_window({.seed = 2})));
  // The same on a lone node, on a cluster, and with either number of blocks.
  CHECK(numbers(epochs[0].begin(), epochs[0].begin() + 4) == numbers{88, 52, 242, 79});

  for (const numbers& ids : epochs) {
    const numbers first(ids.begin(), ids.begin() + 300);
    numbers second(ids.begin() + 300, ids.end());
    for (std::int64_t& id : second) id -= 300;
    CHECK(first != second);
    CHECK(std::ranges::is_permutation(first, up_to(300)));
    CHECK(std::ranges::is_permutation(second, up_to(300)));
  }
  const auto unseeded = windows.random_shuffle_each_window();
  CHECK(epochs_of(unseeded) != epochs_of(unseeded));
}

TEST_CASE("an epoch after one that was left early or skipped is whole and unchanged") {
  const auto before = actor<tally>().remote();
  const auto pipe =
      three_windows().map_batches<counted>(before).repeat(3).random_shuffle_each_window({.seed = 0});
  numbers last;
  for (const auto& epoch : pipe.iter_epochs()) {
    if (epoch.index() == 0) CHECK(epoch.iter_batches({.batch_size = 7}).begin()->rows() == 7);
    if (epoch.index() == 2) last = ids_of(epoch.iter_batches());
  }
  CHECK(total_of(before) == 2708);
  CHECK(last == epochs_of(pipe)[2]);
}

TEST_CASE("an epoch cannot be read twice, or after a later one") {
  auto epochs = three_windows().repeat(2).iter_epochs().begin();
  const data::epoch first = *epochs;
  const auto unfinished = first.iter_batches();
  CHECK_THROWS_WITH(first.iter_batches(), Contains("epoch 0 is over"));
  const auto second = (++epochs)->iter_batches();
  CHECK_THROWS_WITH(*unfinished.begin(), Contains("epoch 1 has begun"));
  CHECK(ids_of(second) == up_to(2708));
}

TEST_CASE("repeat without a count goes on until the reader stops") {
  const auto pipe = data::range(3).repeat();
  CHECK(printed(pipe) == "DatasetPipeline(num_windows=inf, num_stages=1)");
  int batches = 0;
  for (const data::batch& rows : pipe.iter_batches()) {
    REQUIRE(rows.rows() == 3);
    if (++batches == 100) break;
  }
  CHECK(batches == 100);
}

TEST_CASE("an empty dataset passes through every operator") {
  const auto none = data::range(GENERATE(0, 1)).map_batches<without_thirds>().repartition(3);
  const auto pipe =
      none.window({.blocks = 2}).repeat(2).random_shuffle_each_window().map_batches<without_thirds>();
  CHECK(pipe.count() == 0);
  CHECK(epochs_of(pipe) == std::vector<numbers>(2));
  CHECK(sizes_of(none.repeat().iter_batches({.batch_size = 5})).empty());
}
