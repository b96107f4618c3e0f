#include <catch2/catch.hpp>
#include <set>

#include "data/rows.hpp"
#include "support/helpers.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

std::vector<numbers> train(const data::shard& own) {
  return epochs_of(own);
}

/// By shard, and then by epoch.
std::vector<std::vector<numbers>> trained(const std::vector<data::shard>& shards) {
  std::vector<ref<std::vector<numbers>>> trainers;
  trainers.reserve(shards.size());
  const std::vector<node_info> all = nodes();
  for (const data::shard& each : shards)
    trainers.push_back(task<train>({.cpus = 0, .node = all[each.index() % all.size()].id}).remote(each));
  return get(trainers, wait_limit);
}

data::batch broken(const data::batch&) {
  throw std::runtime_error{"no rows today"};
}

}  // namespace

TEST_CASE("trainers on any node get disjoint shards of each epoch, equal ones by option") {
  const bool equal = GENERATE(false, true);
  const auto seen = actor<counts>().remote();
  const auto pipe = data::range(1000)
                        .repartition(11)
                        .map_batches<counted>(seen)
                        .map_batches<without_thirds>()
                        .window({.blocks = 3})
                        .repeat(2)
                        .random_shuffle_each_window({.seed = 1});
  const auto shards = trained(pipe.split(4, {.equal = equal}));
  CHECK(total_of(seen) == 1000);
  for (const int epoch : {0, 1}) {
    std::set<std::int64_t> distinct;
    numbers sizes;
    for (const auto& epochs : shards) {
      distinct.insert(epochs.at(epoch).begin(), epochs.at(epoch).end());
      sizes.push_back(std::ssize(epochs.at(epoch)));
    }
    CHECK(sizes == (equal ? numbers{166, 166, 166, 166} : numbers{167, 167, 166, 166}));
    CHECK(distinct.size() == (equal ? 664 : 666));
  }
  CHECK(shards[0][0] != shards[0][1]);
  CHECK(trained(pipe.split(4, {.equal = equal})) == shards);
}

TEST_CASE("shards can be read one after the other, again, and from a position") {
  const auto shards = data::range(40).repartition(5).random_shuffle({.seed = 2}).split(2);
  const numbers first = ids_in(shards[0]);
  numbers all = ids_in(shards[1]);
  all.insert(all.end(), first.begin(), first.end());
  CHECK(sorted(all) == up_to(40));

  const data::batch_stream again = shards[0].iter_batches({.batch_size = 13});
  CHECK(cells<std::int64_t>(*again.begin(), "id") == numbers(first.begin(), first.begin() + 13));
  CHECK(ids_of(shards[0].iter_batches({.from = again.position()})) ==
        numbers(first.begin() + 13, first.end()));
  CHECK_THROWS_WITH(shards[1].iter_batches({.from = again.position()}), Contains("another shard"));
}

TEST_CASE("a shard that leaves an epoch does not hold up the others") {
  const auto shards = data::range(600).repartition(60).repeat(2).with_options({.budget_bytes = 100}).split(2);
  auto impatient = shards[0].iter_epochs().begin();
  CHECK(impatient->iter_batches().begin()->rows() == 10);
  auto thorough = shards[1].iter_epochs().begin();
  CHECK(ids_of(thorough->iter_batches()).size() == 300);
  CHECK((++impatient)->iter_batches().begin()->column<std::int64_t>("id")[0] == 0);
}

TEST_CASE("shards stay disjoint without a seed, even if one was read once more") {
  const auto shards = data::range(1000).repartition(4).random_shuffle().split(2);
  CHECK(shards[0].iter_batches().begin()->rows() > 0);
  numbers all = ids_in(shards[0]);
  std::ranges::copy(ids_in(shards[1]), std::back_inserter(all));
  CHECK(sorted(all) == up_to(1000));
}

TEST_CASE("a shard that the others gave up waiting for still gets its rows") {
  const auto shards = data::range(60).repartition(12).repeat(2).with_options({.budget_bytes = 100}).split(2);
  const data::batch_stream late = shards[1].iter_batches();
  CHECK(late.begin()->rows() == 5);
  numbers all = ids_in(shards[0]);
  std::ranges::copy(ids_of(late), std::back_inserter(all));
  CHECK(sorted(all) == sorted(ids_in(data::range(60).repeat(2))));
}

TEST_CASE("a failure reaches every shard") {
  for (const data::shard& each : data::range(4).map_batches<broken>().split(2))
    CHECK_THROWS_WITH(ids_in(each), Contains("no rows today"));
}
