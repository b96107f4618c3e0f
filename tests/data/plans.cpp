#include <catch2/catch.hpp>
#include <map>
#include <thread>

#include "data/rows.hpp"
#include "support/helpers.hpp"
#include "troupe/detail/random.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

struct row {
  std::int64_t id;
  std::int64_t weight;

  auto operator<=>(const row&) const = default;
};
using rows = std::vector<row>;

row weighted(std::int64_t id) {
  return {id, id * 37 % 11};
}

row stirred(const row& given, std::int64_t by) {
  return {(given.id * 5 + by) % 101, given.weight};
}

bool is_heavier(const row& given, std::int64_t than) {
  return given.weight > than;
}

rows repeats(const row& given) {
  return rows(given.id % 3, given);
}

data::batch reversed(const data::batch& given) {
  auto all = data::rows_of<row>(given);
  std::ranges::reverse(all);
  return data::batch_of(all);
}

/// A plan, and beside it what a loop makes of the same steps.
struct twins {
  void add_step(detail::random_stream& draws) {
    const auto size = static_cast<std::int64_t>(draws.below(12));
    switch (draws.below(11)) {
      case 0:
        plan = plan.map<stirred>(size);
        for (row& each : plain) each = stirred(each, size);
        break;
      case 1:
        plan = plan.filter<is_heavier>(size / 3);
        std::erase_if(plain, [&](const row& each) { return !is_heavier(each, size / 3); });
        break;
      case 2:
        plan = plan.flat_map<repeats>();
        for (const row& each : std::exchange(plain, {})) plain.insert(plain.end(), each.id % 3, each);
        break;
      case 3:
        plan = plan.map_batches<reversed>({.batch_size = size + 1});
        for (std::int64_t at = 0; at < std::ssize(plain); at += size + 1)
          std::reverse(plain.begin() + at, plain.begin() + std::min(at + size + 1, std::ssize(plain)));
        break;
      case 4:
        plan = plan.limit(size * 9);
        plain.resize(std::min(size * 9, std::ssize(plain)));
        break;
      case 5: plan = plan.repartition(size + 1); break;
      case 6:
        plan = plan.sort(data::descending("weight"));
        std::ranges::stable_sort(plain, std::greater{}, &row::weight);
        break;
      case 7:
        plan = plan.random_shuffle().sort({"id", "weight"});
        std::ranges::sort(plain);
        break;
      case 8:
        plan = plan.union_with(plan.limit(size));
        for (std::int64_t at = 0, end = std::min(size, std::ssize(plain)); at < end; ++at)
          plain.push_back(plain[at]);
        break;
      case 9: plan = plan.select({"id"}).zip(plan.repartition(size + 1).select({"weight"})); break;
      default: add_grouping();
    }
  }

  void add_grouping() {
    plan = plan.group_by("id").aggregate(data::sum("weight").as("weight"));
    std::map<std::int64_t, std::int64_t> sums;
    for (const row& each : std::exchange(plain, {})) sums[each.id] += each.weight;
    for (const auto& [id, weight] : sums) plain.push_back({id, weight});
  }

  data::dataset plan;
  rows plain;
};

data::batch slow(const data::batch& given) {
  std::this_thread::sleep_for(std::chrono::milliseconds{100});
  return given;
}

}  // namespace

TEST_CASE("random plans equal a plain loop, with the passes and without") {
  const std::uint64_t seed = GENERATE(range(0, 150));
  CAPTURE(seed);
  detail::random_stream draws{seed};
  const auto count = static_cast<std::int64_t>(draws.below(120));
  twins both{data::range(count).repartition(1 + count % 7).map<weighted>(), {}};
  for (const std::int64_t id : up_to(count)) both.plain.push_back(weighted(id));
  for (auto steps = draws.below(7); steps > 0; --steps) both.add_step(draws);

  const auto pipe = both.plan.window({.blocks = 1 + draws.below(3)}).repeat(2).select({"id"});
  numbers ids;
  for (const row& each : both.plain) ids.push_back(each.id);
  for (const strings& disabled : {strings{}, strings{"all"}}) {
    const data::run_options options{.budget_bytes = draws.below(2) * 64, .disable = disabled};
    REQUIRE((both.plan.with_options(options).take<row>(10'000) == both.plain));
    REQUIRE(epochs_of(pipe.with_options(options)) == std::vector(2, ids));
  }
}

TEST_CASE("the passes change no seeded order") {
  const auto plan =
      data::range(200).repartition(5).map<weighted>().random_shuffle({.seed = 4}).select({"id"}).limit(150);
  REQUIRE(plan.report()["push_down_columns"].status == pass_status::ran);
  CHECK(ids_in(plan) == ids_in(plan.with_options({.disable = {"all"}})));
}

TEST_CASE("maps are fused and limits pushed down only where no row can change", "[unit]") {
  const auto plan = data::range(100).map<weighted>().filter<is_heavier>(3).map<stirred>(1).limit(5);
  const optimization_report report = plan.report();
  CHECK(report["push_down_limits"].status == pass_status::ran);
  CHECK(report["push_down_limits"].near_misses.at(0).reason ==
        "not pushed down: `is_heavier` may change the number of rows");
  CHECK(report["fuse_maps"].status == pass_status::ran);
  CHECK(plan.with_options({.disable = {"fuse_maps"}}).report()["fuse_maps"].status == pass_status::disabled);
  CHECK_THROWS_WITH(plan.with_options({.disable = {"fuze"}}).report(), Contains("fuze"));
}

TEST_CASE("a choice of columns reaches the file's reader") {
  const scratch_folder folder;
  const auto plan = data::read_csv(folder.write("a.csv", "id,name\n2,b\n1,a\n")).sort("id").select({"id"});
  CHECK(ids_in(plan) == numbers{1, 2});
  CHECK(plan.stats()["read_csv"].bytes == 16);
  CHECK_THAT(to_dot(plan, {.stage = "push_down_columns"}), Contains("only id"));
}

TEST_CASE("stats count each stage, and name the bottleneck") {
  const auto pipe = data::range(2708)
                        .repartition(5)
                        .window({.blocks = 2})
                        .map_batches<slow>()
                        .map_batches<without_thirds>();
  CHECK(printed(pipe.stats()) == "Nothing has run.\n");
  CHECK(ids_in(pipe).size() == 1805);
  const data::run_stats stats = pipe.stats();
  CHECK(stats["slow"].tasks == 5);
  CHECK(stats["slow"].seconds >= 0.5);
  CHECK(stats["slow"].rows == 2708);
  CHECK(stats["slow"].window_rows == 1084);
  CHECK(stats["slow"].window_bytes == 1084 * 8);
  CHECK(stats["without_thirds"].bytes == 1805 * 8);
  CHECK(stats["without_thirds"].spilled_bytes == 0);
  CHECK_THAT(printed(stats), Contains("Bottleneck: slow"));
}

TEST_CASE("a plan is drawn with a node for each operator", "[unit]") {
  const auto pipe = data::range(9).map_batches<slow>().window().repeat(2).map_batches<slow>();
  const std::string dot = to_dot(pipe);
  const scratch_folder folder;
  save_drawing(pipe, folder / "plan.dot");
  CHECK(read_file(folder / "plan.dot") == dot);
  for (const char* text : {"range", "9 rows", "window", "2 epochs", "slow_1"})
    CHECK_THAT(dot, Contains(text));
}
