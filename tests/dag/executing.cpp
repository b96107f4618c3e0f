#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <numeric>
#include <set>
#include <thread>

#include "dag/two_models.hpp"
#include "support/helpers.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

/// Leaves a line in a file each time it is constructed.
class witness : public model {
public:
  witness(int weight, const std::string& file) : model{weight} {
    std::ofstream{file, std::ios::app} << "built\n";
  }
};

class journal {
public:
  int append(int entry) {
    entries_.push_back(entry);
    return entry;
  }
  std::vector<int> entries() const { return entries_; }

private:
  std::vector<int> entries_;
};

class relay {
public:
  relay(handle<model> next, int extra) : next_{std::move(next)}, extra_{extra} {}
  int forward(int x) const { return next_.method<&model::forward>().remote(x).get() + extra_; }

private:
  handle<model> next_;
  int extra_;
};

int positive(int x) {
  if (x <= 0) throw std::domain_error{"not positive"};
  return x;
}

int mix(int a, int b) {
  return (3 * a + b) % 1009;
}

std::string greet(const std::string& name, double times, std::optional<int> suffix) {
  return name + std::to_string(static_cast<int>(2 * times)) + (suffix ? std::to_string(*suffix) : "");
}

std::vector<int> scaled(std::vector<int> numbers, int factor) {
  for (int& each : numbers) each *= factor;
  return numbers;
}

int total(const std::vector<int>& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0);
}

int run_chain(int length) {
  return chain(length).execute(0).get();
}

}  // namespace

TEST_CASE("the two-model DAG gives 9, and any node can be the root") {
  const two_models graph;
  CHECK(graph.m1_output.execute(1, 2, 3).get(wait_limit) == 2);
  CHECK(graph.dag.execute(1, 2, 3).get(wait_limit) == 9);
  CHECK(graph.dag.execute(10, 20, 30).get(wait_limit) == 63);
  CHECK(graph.m2.execute().get(wait_limit).method<&model::forward>().remote(5).get(wait_limit) == 7);
  CHECK(std::get<1>(inputs<int, int>()).execute(4, 5).get(wait_limit) == 5);
  CHECK(task<add>().bind(1, 2).execute(7, 8, 9).get(wait_limit) == 3);
}

TEST_CASE("the actors of the two-model DAG are spread over the nodes") {
  const two_models graph;
  REQUIRE(graph.dag.execute(1, 2, 3).get(wait_limit) == 9);
  const std::size_t expected = std::min<std::size_t>(nodes().size(), 2);
  std::set<std::string> used;
  CHECK(eventually([&] {
    for (const auto& each : {graph.m1, graph.m2}) {
      used.insert(each.method<&model::location>().bind().execute().get(wait_limit));
    }
    return used.size() >= expected;
  }));
}

TEST_CASE("a model is constructed only once a root reaches it, and all roots share it") {
  const scratch_folder folder;
  auto [x, y, bias] = inputs<int, int, int>();
  auto m1 = deployment<witness>().bind(1, (folder / "first").string());
  auto m2 = actor<witness>({.name = "second model"}).bind(2, (folder / "second").string());
  auto m1_output = m1.method<&witness::forward>().bind(x);
  auto dag = deployment<combine>().bind(m1_output, m2.method<&witness::forward>().bind(y), bias);
  CHECK_THAT(to_dot(dag), Contains("witness_1"));

  CHECK(m1_output.execute(1, 2, 3).get(wait_limit) == 2);
  CHECK_FALSE(std::filesystem::exists(folder / "second"));
  // Starting an actor claims its name at once, so the second model is not merely slow.
  CHECK_THROWS_AS(find_actor<witness>("second model"), input_error);

  CHECK(dag.execute(1, 2, 3).get(wait_limit) == 9);
  CHECK(find_actor<witness>("second model"));
  CHECK(read_file(folder / "first") == "built\n");
  CHECK(read_file(folder / "second") == "built\n");
}

TEST_CASE("a bound actor lives while a node or an execution needs it") {
  const auto is_alive = [] {
    try {
      return static_cast<bool>(find_actor<model>("short-lived"));
    } catch (const input_error&) {
      return false;
    }
  };
  auto call = actor<model>({.name = "short-lived"}).bind(1).method<&model::forward>().bind(2);
  CHECK(call.execute().get(wait_limit) == 3);
  CHECK(is_alive());
  const ref<int> last = call.execute();
  call = {};
  CHECK(last.get(wait_limit) == 3);
  CHECK(eventually([&] { return !is_alive(); }));
}

TEST_CASE("calls on one actor run in bind order, and executions in the order submitted") {
  auto [x] = inputs<int>();
  const auto log = actor<journal>().bind();
  // The first call's argument is late, the second is used twice, and the root lists them the other way round.
  const auto first = log.method<&journal::append>().bind(task<add>().bind(task<add>().bind(x, 0), 0));
  const auto second = log.method<&journal::append>().bind(0);
  const auto dag = task<combine>().bind(second, second, first);

  std::vector<ref<int>> results;
  std::vector<int> expected;
  for (int run = 1; run <= 50; ++run) {
    results.push_back(dag.execute(run));
    expected.insert(expected.end(), {run, 0});
  }
  CHECK(get(results, wait_limit).back() == 50);
  CHECK(log.method<&journal::entries>().bind().execute().get(wait_limit) == expected);
}

TEST_CASE("live handles, bound actors and refs can be bound") {
  auto [x] = inputs<int>();
  const handle<model> live = actor<model>().remote(100);
  CHECK(live.method<&model::forward>().bind(x).execute(put(1)).get(wait_limit) == 101);
  CHECK(task<add>().bind(x, task<add>().remote(2, 3)).execute(task<add>().remote(1, 1)).get(wait_limit) == 7);

  const auto outer = actor<relay>().bind(named("next", actor<model>().bind(10)), put(20));
  CHECK(outer.method<&relay::forward>().bind(x).execute(1).get(wait_limit) == 31);
}

TEST_CASE("bind captures its constants, and large values pass between calls") {
  auto [factor] = inputs<int>();
  std::vector<int> ones(200'000, 1);
  const auto dag = task<total>().bind(task<scaled>().bind(ones, factor));
  ones.clear();
  CHECK(dag.execute(2).get(wait_limit) == 400'000);
  CHECK(dag.execute(3).get(wait_limit) == 600'000);
}

TEST_CASE("execute converts what a call would, and names the input that is wrong") {
  auto [name, times, suffix] = inputs<std::string, double, std::optional<int>>("name", "times", "suffix");
  const auto dag = task<greet>().bind(name, times, suffix);
  CHECK(dag.execute("a", 1.5, 7).get(wait_limit) == "a37");
  CHECK(dag.execute("a", 2, std::nullopt).get(wait_limit) == "a4");
  CHECK(dag.execute("a", 2.F).get(wait_limit) == "a4");
  CHECK(task<greet>().bind("b", times).execute("unreached", 1).get(wait_limit) == "b2");

  CHECK_THROWS_WITH(dag.execute("a"),
                    "this DAG has 3 inputs (std::string name, double times, std::optional<int> suffix), but "
                    "execute was given 1");
  CHECK_THROWS_AS(dag.execute("a", 1, 2, 3), input_error);
  CHECK_THROWS_WITH(dag.execute("a", "b"),
                    "input 2 (times) is declared as double, but execute was given std::string");
  CHECK_THROWS_WITH(dag.execute("a", 1, 2.5), Contains("input 3 (suffix)"));
  CHECK_THROWS_WITH(dag.execute("a", 1, std::int64_t{1} << 40), Contains("does not fit"));
  CHECK_THROWS_WITH(dag.execute(put(1), 1), Contains("input 1 (name)"));
  CHECK_THROWS_WITH(times.execute(1, 1), Contains("input 1 (name)"));
}

TEST_CASE("a graph that could never run is refused when it is bound", "[unit]") {
  const node<int> x = std::get<0>(inputs<int>());
  const node<int> other = std::get<0>(inputs<int>());
  CHECK_THROWS_WITH(task<add>().bind(x, other),
                    Contains("executing.cpp:") && Contains("two calls of inputs()"));
  CHECK_THROWS_WITH(actor<model>().bind(x), Contains("argument 1 of model"));
  CHECK_THROWS_WITH(task<add>().bind(x, node<int>{}), Contains("this node is empty"));
  CHECK_THROWS_WITH((inputs<int, int>("x", "x")), "two inputs are named 'x'");
  CHECK_THROWS_AS(x.name(""), input_error);
  CHECK_THROWS_AS(deployment<combine>({.replicas = 0}).bind(x, x, x), input_error);
}

TEST_CASE("a call that throws fails only its own execution") {
  auto [x] = inputs<int>();
  const auto dag = task<add>().bind(task<positive>().bind(x), 1);
  const ref<int> bad = dag.execute(0);
  const ref<int> good = dag.execute(1);
  CHECK_THROWS_WITH(bad.get(wait_limit), Contains("positive threw std::domain_error"));
  CHECK(good.get(wait_limit) == 2);
}

TEST_CASE("a DAG can be executed from many threads, and inside a task") {
  const two_models graph;
  std::vector<ref<int>> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (int i = 0; i < 4; ++i) threads.emplace_back([&, i] { results[i] = graph.dag.execute(i, 0, 0); });
  }
  CHECK(get(results, wait_limit) == std::vector{3, 4, 5, 6});
  CHECK(task<run_chain>().remote(5).get(wait_limit) == 5);
}

TEST_CASE("every node of a random DAG gives what plain calls give") {
  CHECK(rc::check([](const std::vector<std::pair<std::uint8_t, std::uint8_t>>& picks, std::uint8_t root) {
    auto [x, y] = inputs<int, int>();
    std::vector<node<int>> bound{x, y};
    std::vector<int> plain{5, 7};
    for (const auto& [left, right] : picks) {
      bound.push_back(task<mix>().bind(bound[left % bound.size()], bound[right % bound.size()]));
      plain.push_back(mix(plain[left % plain.size()], plain[right % plain.size()]));
    }
    RC_ASSERT(bound[root % bound.size()].execute(5, 7).get(wait_limit) == plain[root % plain.size()]);
  }));
}

TEST_CASE("a chain of 100,000 nodes is built, run and destroyed") {
  CHECK(chain(100'000).execute(0).get(4 * wait_limit) == 100'000);
}
