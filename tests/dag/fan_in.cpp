#include <array>
#include <map>
#include <numeric>

#include "support/helpers.hpp"
#include "support/matchers.hpp"
#include "troupe/dag.hpp"

namespace troupe::test::fan_in {
namespace {

using Catch::Contains;

int same(int number) {
  return number;
}

int refuse(int number) {
  throw std::runtime_error{"no " + std::to_string(number)};
}

std::int64_t sum(const std::vector<std::int64_t>& numbers, std::optional<int> more) {
  return std::reduce(numbers.begin(), numbers.end()) + more.value_or(0);
}

tensor<float> filled(int size, float number) {
  auto made = tensor<float>::zeros({size});
  std::ranges::fill(made.mutable_values(), number);
  return made;
}

float sum_of_lasts(const std::vector<tensor<float>>& parts) {
  float total = 0;
  for (const tensor<float>& each : parts) total += each.values().back();
  return total;
}

using mixture = std::tuple<std::array<int, 2>, std::string, std::map<std::string, std::vector<double>>>;

mixture same_mixture(int, mixture given) {
  return given;
}

std::size_t count_refs(const std::vector<ref<int>>& refs) {
  return refs.size();
}

std::pair<int, std::string> with_text(int number) {
  return {number + 1, std::to_string(number)};
}

struct accumulator {
  explicit accumulator(const std::vector<int>& first) : total{std::reduce(first.begin(), first.end())} {}
  int add(const std::vector<int>& more) { return total += std::reduce(more.begin(), more.end()); }
  int total;
};

std::vector<node<int>> thrice(const node<int>& given) {
  return {task<same>().bind(given), given, task<same>().bind(100)};
}

}  // namespace

TEST_CASE("a vector of refs or nodes is one argument, in remote, bind and compile") {
  const std::vector refs{task<same>().remote(1), put(2), task<same>().remote(3)};
  CHECK(task<sum>().remote(refs).get(wait_limit) == 6);
  CHECK(task<sum>().remote(refs, 10).get(wait_limit) == 16);
  CHECK(task<sum>().remote(std::vector<ref<int>>{}).get(wait_limit) == 0);
  CHECK(task<sum>().bind(refs).execute().get(wait_limit) == 6);

  auto [x] = inputs<int>("x");
  const auto total = task<sum>().bind(thrice(x), x);
  CHECK(total.execute(2).get(wait_limit) == 106);
  CHECK(compile(total).execute(3).get(wait_limit) == 109);
  CHECK_THAT(to_dot(total), Contains("sum([same, x, same_1], x)"));
}

TEST_CASE("arrays, tuples and maps of refs or nodes nest, beside plain values") {
  const mixture expected{{1, 2}, "text", {{"a", {1, 2}}, {"b", {}}}};
  const auto given = [](const auto& one, const auto& two) {
    using items = std::vector<std::decay_t<decltype(one)>>;
    return std::tuple{std::array{one, two}, "text",
                      std::map<std::string, items>{{"a", {one, two}}, {"b", {}}}};
  };
  CHECK(task<same_mixture>().remote(0, given(put(1), task<same>().remote(2))).get(wait_limit) == expected);
  CHECK(task<same_mixture>().bind(0, given(constant(1), task<same>().bind(2))).execute().get(wait_limit) ==
        expected);
}

TEST_CASE("a parameter that is a vector of refs still gets the refs, without waiting") {
  CHECK(task<count_refs>().remote(std::vector{task<refuse>().remote(1)}).get(wait_limit) == 1);
}

TEST_CASE("a failed item fails the call that gathers it") {
  CHECK_THROWS_MATCHES(task<sum>().remote(std::vector{put(1), task<refuse>().remote(7)}).get(wait_limit),
                       task_error, says("no 7"));
}

TEST_CASE("large items come from the store") {
  std::vector<node<tensor<float>>> parts;
  for (const float number : {1.F, 2.F, 4.F})
    parts.push_back(task<filled>({.spread = true}).bind(1'000'000, number));
  CHECK(task<sum_of_lasts>().bind(parts).execute().get(wait_limit) == 7);
}

TEST_CASE("constructors and methods gather too") {
  const std::vector refs{put(1), task<same>().remote(2)};
  CHECK(actor<accumulator>().remote(refs).method<&accumulator::add>().remote(refs).get(wait_limit) == 6);
  auto [x] = inputs<int>();
  const auto counter = actor<accumulator>().bind(std::vector{constant(1000)});
  CHECK(counter.method<&accumulator::add>().bind(thrice(x)).execute(1).get(wait_limit) == 1102);
}

TEST_CASE("a call that gathers can begin a fused chain, and a pass cannot take its container for a value") {
  auto [x] = inputs<int>();
  const auto root = task<same>().bind(task<sum>().bind(thrice(x)));
  const pass look{"look", [](const pass_node& call) -> any_node {
                    if (call.calls<sum>() && call.argument_count() == 2 && !call.value<std::vector<int>>(0))
                      call.explain("seen");
                    return {};
                  }};
  const plan made = optimize(root, {.passes = {look}});
  CHECK(made.report()["look"].near_misses.size() == 1);
  CHECK(made.report()["fuse"].status == pass_status::ran);
  CHECK(made.execute(1).get(wait_limit) == 102);
}

TEST_CASE("a node of a tuple splits into a node for each part") {
  auto [x] = inputs<int>();
  auto [number, text] = split(task<with_text>().bind(x));
  const auto [doubled, written] = outputs(task<sum>().bind(std::vector{number, number}), text).execute(4);
  CHECK(doubled.get(wait_limit) == 10);
  CHECK(written.get(wait_limit) == "4");
}

}  // namespace troupe::test::fan_in
