#include <algorithm>
#include <catch2/catch.hpp>
#include <deque>
#include <map>
#include <set>

#include "data/rows.hpp"
#include "execution/lowering.hpp"
#include "execution/run_state.hpp"
#include "troupe/detail/random.hpp"

using namespace troupe;
using namespace troupe::test;
using namespace troupe::detail::datasets;

namespace {

/// Carries out a run's effects on vectors of ids. Every map is `without_thirds`, and a shuffle keeps the
/// order.
class simulation {
public:
  explicit simulation(const data::planned_rows& rows, look_ahead ahead = {})
      : plan_{lower(rows.plan())}, state_{plan_.layout, ahead} {}

  std::optional<numbers> read(std::int64_t epoch) {
    feed(run_state::block_wanted{epoch});
    return std::exchange(delivered_, std::nullopt);
  }

  void feed(const run_state::event& happened) {
    for (answer_ = happened; answer_;) {
      for (const auto& effect : state_.apply(*std::exchange(answer_, std::nullopt))) {
        std::visit([this](const auto& each) { perform(each); }, effect);
      }
    }
  }

  numbers held_in(std::size_t stage) const {
    numbers positions;
    for (const auto& [block, ids] : held) {
      if (block.stage == stage) positions.push_back(block.position);
    }
    return positions;
  }

  std::map<block_id, numbers> held;
  std::set<block_id> started;

private:
  void perform(const run_state::start_block& effect) {
    const auto [stage, position] = effect.block;
    if (!started.insert(effect.block).second) FAIL("a block was started twice");
    numbers ids;
    for (auto input = effect.inputs.first; input < effect.inputs.last; ++input) {
      std::ranges::copy(held.at({stage - 1, input}), std::back_inserter(ids));
    }
    interval kept = effect.rows.value_or(interval{0, std::ssize(ids)});
    const row_source source = plan_.source_of(stage, position, effect.rows);
    if (const auto* shuffle = std::get_if<shuffled_rows>(&source)) {
      kept = even_share(std::ssize(ids), shuffle->parts, shuffle->part);
    } else if (const auto* range = std::get_if<numbered_rows>(&source)) {
      kept = range->ids;
      ids = up_to(kept.last);
    }
    numbers& block = held[effect.block];
    for (auto row = kept.first; row < kept.last; ++row) {
      if (plan_.work[stage].maps.empty() || ids.at(row) % 3 != 0) block.push_back(ids.at(row));
    }
  }
  void perform(const run_state::start_count& effect) { counts_.push_back(std::ssize(held.at(effect.block))); }
  void perform(const run_state::await_count&) {
    answer_ = run_state::rows_counted{counts_.at(0)};
    counts_.pop_front();
  }
  void perform(const run_state::deliver_block& effect) { delivered_ = held.at(effect.block); }
  void perform(const run_state::drop_block& effect) {
    if (held.erase(effect.block) == 0) FAIL("a block was dropped that was not held");
  }

  lowered_plan plan_;
  run_state state_;
  std::deque<std::int64_t> counts_;
  std::optional<run_state::event> answer_;
  std::optional<numbers> delivered_;
};

struct random_plan {
  data::pipeline pipe;
  std::int64_t epochs;
  numbers ids;
};

random_plan draw_plan(detail::random_stream& draws) {
  const auto below = [&](std::int64_t bound) { return static_cast<std::int64_t>(draws.below(bound)); };
  const auto some_blocks = [&] { return 1 + below(below(4) == 0 ? 150 : 8); };
  numbers ids = up_to(below(4) == 0 ? below(3) : below(200));
  const auto mapped = [&](const auto& rows) {
    std::erase_if(ids, [](std::int64_t id) { return id % 3 == 0; });
    return rows.template map_batches<without_thirds>();
  };

  data::dataset rows = data::range(std::ssize(ids));
  for (auto steps = below(6); steps > 0; --steps)
    rows = below(2) ? rows.repartition(some_blocks()) : mapped(rows);
  data::pipeline pipe = rows.window({.blocks = some_blocks()});
  const auto add_stages = [&] {
    for (auto steps = below(3); steps > 0; --steps)
      pipe = below(2) ? pipe.random_shuffle_each_window() : mapped(pipe);
  };
  add_stages();
  const std::int64_t epochs = 1 + below(4);
  pipe = pipe.repeat(epochs);
  add_stages();
  return {pipe, epochs, ids};
}

}  // namespace

TEST_CASE("any plan, with any epochs left early, gives its rows and drops every block", "[unit]") {
  const std::uint64_t seed = GENERATE(range(0, 500));
  CAPTURE(seed);
  detail::random_stream draws{seed};
  const auto [pipe, epochs, all] = draw_plan(draws);
  simulation run{pipe, {.blocks = 1 + static_cast<std::int64_t>(draws.below(8))}};

  for (std::int64_t epoch = 0; epoch < epochs; ++epoch) {
    numbers ids;
    auto blocks_left = draws.below(2) == 0 ? draws.below(4) : 1000;
    for (; blocks_left > 0; --blocks_left) {
      const auto block = run.read(epoch);
      if (!block) break;
      ids.insert(ids.end(), block->begin(), block->end());
    }
    REQUIRE(ids.size() <= all.size());
    REQUIRE(ids == (blocks_left > 0 ? all : numbers(all.begin(), all.begin() + std::ssize(ids))));
    if (epoch + 1 == epochs || draws.below(2) == 0) run.feed(run_state::epoch_left{epoch});
  }
  REQUIRE(run.held.empty());
}

TEST_CASE("work stays within two windows of the reader, however large the cluster", "[unit]") {
  simulation run{data::range(140).repartition(70).window({.blocks = 2}), {.blocks = 1000}};
  CHECK(run.read(0) == numbers{0, 1});
  CHECK(run.held_in(0) == up_to(6));
  run.read(0);
  run.read(0);
  CHECK(run.held_in(0) == numbers{2, 3, 4, 5, 6, 7});
}

TEST_CASE("a dataset without windows is read a few blocks at a time, each made by one call", "[unit]") {
  simulation run{data::range(1000).repartition(100).map_batches<without_thirds>()};
  while (run.read(0)) CHECK(run.held.size() <= 4);
  CHECK(run.started.size() == 100);
}

TEST_CASE("leaving an epoch drops its blocks, but not the cache or the next epoch's", "[unit]") {
  simulation run{data::range(30).repartition(3).repeat().map_batches<without_thirds>()};
  run.read(0);
  CHECK(run.held_in(1) == numbers{0, 1, 2, 3});
  run.feed(run_state::epoch_left{0});
  CHECK(run.held_in(0) == numbers{0, 1, 2});
  CHECK(run.held_in(1) == numbers{3});
}

TEST_CASE("the blocks that feed the cache are dropped once it is complete", "[unit]") {
  simulation run{data::range(30).repartition(3).window().random_shuffle_each_window().repeat()};
  while (run.read(0)) continue;
  CHECK(run.held_in(0).empty());
  CHECK(run.held_in(1) == numbers{0, 1, 2});
}
