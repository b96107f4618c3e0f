#include <algorithm>
#include <catch2/catch.hpp>
#include <set>

#include "data/rows.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

data::pipeline three_windows() {
  return data::range(2708).repartition(5).window({.blocks = 2});
}

data::batch own_seed(const data::batch&, data::map_context context) {
  return {{"id", tensor<std::int64_t>::from({static_cast<std::int64_t>(context.seed)})}};
}

bool is_even(std::int64_t id) {
  return id % 2 == 0;
}

numbers twice(std::int64_t id) {
  return {id, id};
}

struct unchanged {
  data::batch operator()(const data::batch& rows) const { return rows; }
};

numbers window_sizes(const data::pipeline& pipe) {
  numbers sizes;
  for (const data::dataset& window : pipe.iter_windows()) sizes.push_back(window.count());
  return sizes;
}

}  // namespace

TEST_CASE("windows are measured in blocks or in bytes") {
  CHECK(window_sizes(three_windows()) == numbers{1084, 1083, 541});
  CHECK(window_sizes(data::range(1000).repartition(10).window({.bytes = 2500})) ==
        numbers{300, 300, 300, 100});
  const auto thinned = data::range(90).repartition(3).map_batches<without_thirds>();
  CHECK(window_sizes(thinned.window({.bytes = 320})) == numbers{40, 20});
  CHECK(window_sizes(thinned.window({.bytes = 1})) == numbers{20, 20, 20});
}

TEST_CASE("from_iterable calls its functions only as they are needed") {
  int calls = 0;
  const auto window_of = [&](int rows) {
    return [&calls, rows] {
      ++calls;
      return data::range(rows);
    };
  };
  const auto endless = data::from_iterable(std::views::iota(1) | std::views::transform(window_of));
  CHECK(printed(endless) == "DatasetPipeline(num_windows=None, num_stages=1)");
  CHECK(calls == 0);
  CHECK(ids_in(endless.limit(6)) == numbers{0, 0, 1, 0, 1, 2});
  CHECK(calls <= 3 + 2);

  calls = 0;
  CHECK(epochs_of(data::from_iterable(std::vector{window_of(1), window_of(2)}).repeat(3)) ==
        std::vector(3, numbers{0, 0, 1}));
  CHECK(calls == 2);
}

TEST_CASE("a map's seed follows from the run's, and differs in each batch and epoch") {
  const auto seeds = data::range(12).repartition(2).repeat(2).map_batches<own_seed>({.batch_size = 3});
  const numbers first = ids_in(seeds.with_options({.seed = 5}));
  CHECK(std::set(first.begin(), first.end()).size() == 8);
  CHECK(ids_in(seeds.with_options({.seed = 5})) == first);
  CHECK(ids_in(seeds.with_options({.seed = 6})) != first);
}

TEST_CASE("batches span windows but not epochs") {
  CHECK(sizes_of(three_windows().repeat(2).iter_batches({.batch_size = 1200})) ==
        numbers{1200, 1200, 308, 1200, 1200, 308});
  CHECK(three_windows().repeat(2).count() == 5416);
  CHECK(epochs_of(three_windows()) == std::vector(1, up_to(2708)));
}

TEST_CASE("stages before repeat run once, stages after it in every epoch, and neither until read") {
  const auto before = actor<counts>().remote();
  const auto after = actor<counts>().remote();
  const auto pipe = three_windows().map_batches<counted>(before).repeat(3).map_batches<counted>(after);
  CHECK(printed(pipe) == "DatasetPipeline(num_windows=9, num_stages=3)");
  CHECK(total_of(before) == 0);
  CHECK(epochs_of(pipe) == std::vector(3, up_to(2708)));
  CHECK(total_of(before) == 2708);
  CHECK(total_of(after) == 8124);
}

TEST_CASE("a shuffle stays within windows, differs between them and between epochs, and follows its seed") {
  // More than 64 blocks take two rounds.
  const auto [blocks, start] =
      GENERATE(std::pair(2, numbers{78, 129, 191, 155}), std::pair(70, numbers{78, 120, 41, 212}));
  const auto windows = data::range(560).repartition(2 * blocks).window({.blocks = blocks}).repeat(2);
  const auto epochs = epochs_of(windows.random_shuffle_each_window({.seed = 1}));
  CHECK(epochs[0] != epochs[1]);
  CHECK(epochs == epochs_of(windows.random_shuffle_each_window({.seed = 1})));
  CHECK(epochs != epochs_of(windows.random_shuffle_each_window({.seed = 2})));
  // The same on a lone node and on a cluster.
  CHECK(numbers(epochs[0].begin(), epochs[0].begin() + 4) == start);
  CHECK(epochs_of(windows.random_shuffle_each_window({.seed = 1, .same_each_epoch = true})) ==
        std::vector(2, epochs[0]));

  for (const numbers& ids : epochs) {
    const numbers first(ids.begin(), ids.begin() + 280);
    numbers second(ids.begin() + 280, ids.end());
    for (std::int64_t& id : second) id -= 280;
    CHECK(first != second);
    CHECK(sorted(first) == up_to(280));
    CHECK(sorted(second) == up_to(280));
  }
  const auto unseeded = windows.random_shuffle_each_window();
  CHECK(epochs_of(unseeded) != epochs_of(unseeded));
}

TEST_CASE("an epoch after one that was left early or skipped is whole and unchanged") {
  const auto before = actor<counts>().remote();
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
  for (const data::dataset& each :
       {none.map<twice>(), none.filter<is_even>(), none.flat_map<twice>(), none.map_batches<unchanged>(),
        none.map_batches<without_thirds>({.batch_size = 2}), none.select({"id"}), none.limit(2),
        none.limit(0), none.random_shuffle(), none.sort("id"), none.group_by("id").aggregate(data::count()),
        none.aggregate(data::sum("id")), none.union_with(none), none.zip(none), none.materialize()}) {
    CHECK(each.count() == 0);
    CHECK(whole(each).rows() == 0);
    CHECK(ids_in(each.window({.bytes = 9})).empty());
  }
  for (const data::shard& each : none.split(2)) CHECK(ids_in(each).empty());
  const auto pipe = none.window({.blocks = 2})
                        .repeat(2)
                        .random_shuffle_each_window()
                        .sort_each_window("id")
                        .repartition_each_window(2)
                        .map_batches<without_thirds>();
  CHECK(pipe.count() == 0);
  CHECK(epochs_of(pipe) == std::vector<numbers>(2));
  CHECK(sizes_of(none.repeat().iter_batches({.batch_size = 5})).empty());
}
