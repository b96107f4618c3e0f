#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <future>
#include <numeric>

#include "dag/two_models.hpp"
#include "passes/settings.hpp"
#include "support/matchers.hpp"
#include "support/signals.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

struct stage {
  int positive(int x) const {
    if (x <= 0) throw std::domain_error{"not positive"};
    return x;
  }
  int gated(const signals& gate, int x) const { return gate.await("open") ? x : -1; }
  int sum(int x) { return total += x; }
  int process() const { return getpid(); }

  int total = 0;
};

int crash_on_zero(int x) {
  if (x == 0) std::_Exit(1);
  return x;
}

int fail_once(const signals& board, bool crashes, int x) {
  if (x == 0 && board.count("attempt") == 1) crashes ? std::_Exit(1) : throw std::domain_error{"once"};
  return x;
}

/// Its compiled DAG's first stage calls it back.
struct circular {
  static int call_back(const handle<circular>& busy) { return busy.method<&circular::one>().remote().get(); }
  int one() const { return 1; }
  int run(const handle<circular>& self) const {
    return compile(task<add>().bind(task<call_back>().bind(self), 1), {.disable = {"fuse"}}).execute().get();
  }
};

int always_throw() {
  throw std::domain_error{"as always"};
}

std::vector<int> ramp(int size) {
  std::vector<int> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

int last_of(const std::vector<int>& numbers) {
  return numbers.back();
}

int run_compiled(int x) {
  return compile(chain(3)).execute(x).get();
}

/// Executions that were sent before this process heard of a death fail with it.
template <class... Inputs>
bool recovers(const plan<int>& compiled, int expected, const Inputs&... inputs) {
  return eventually([&] {
    try {
      return compiled.execute(inputs...).get(wait_limit) == expected;
    } catch (const actor_died_error&) {
      return false;
    }
  });
}

}  // namespace

TEST_CASE("the two-model DAG gives 9 compiled, and shares its actors with the plain form") {
  const two_models graph;
  CHECK(compile(graph.dag).execute(1, 2, 3).get(wait_limit) == 9);
  CHECK(compile(graph.dag).execute(put(1), task<add>().remote(1, 1), 3).get(wait_limit) == 9);
  CHECK_THROWS_AS(compile(graph.dag).execute(1), input_error);

  const auto total = actor<stage>().bind().method<&stage::sum>().bind(5);
  CHECK(total.execute().get(wait_limit) == 5);
  CHECK(compile(total).execute().get(wait_limit) == 10);
}

TEST_CASE("compiled executions reach an actor in the order submitted, and outlive their plan") {
  auto [x] = inputs<int>();
  std::vector<ref<int>> sums;
  {
    const plan compiled = compile(actor<stage>().bind().method<&stage::sum>().bind(task<add>().bind(x, 1)),
                                  {.max_in_flight = 8});
    for (int input = 0; input < 500; ++input) sums.push_back(compiled.execute(input));
  }
  std::vector<int> expected = ramp(500);
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  CHECK(get(sums, wait_limit) == expected);
}

TEST_CASE_METHOD(with_signals, "compiled executions keep their order when a folded call is tried again") {
  auto [x] = inputs<int>();
  const auto counter = actor<stage>().bind();
  const node<int> early = counter.method<&stage::sum>().bind(x);
  const node<int> late =
      counter.method<&stage::sum>().bind(actor<stage>().bind().method<&stage::gated>().bind(board, x));
  const plan compiled = compile(outputs(std::vector{early, late, task<always_throw>({.pure = true}).bind()}));

  const auto first = compiled.execute(1);
  CHECK_THROWS_AS(first[2].get(wait_limit), task_error);
  const auto second = compiled.execute(10);
  CHECK_THROWS_AS(second[0].get(std::chrono::milliseconds{200}), timeout_error);
  board.raise("open");
  CHECK(get(std::vector{first[0], first[1], second[0], second[1]}, wait_limit) == std::vector{1, 2, 12, 22});
}

TEST_CASE_METHOD(with_signals, "execute waits while max_in_flight executions are unfinished") {
  auto [x] = inputs<int>();
  const plan compiled =
      compile(actor<stage>().bind().method<&stage::gated>().bind(board, x), {.max_in_flight = 2});
  const ref<int> oldest = compiled.execute(1);
  compiled.execute(2);
  auto third = std::async(std::launch::async, [&] {
    board.raise("asking");
    const ref<int> result = compiled.execute(3);
    return detail::has_value(detail::inside_of(oldest)) ? result.get(wait_limit) : 0;
  });
  REQUIRE(board.await("asking"));
  board.raise("open");
  CHECK(third.get() == 3);
  CHECK_THROWS_MATCHES(compile(x, {.max_in_flight = 0}), input_error, says("max_in_flight must be from 1"));
}

TEST_CASE_METHOD(with_signals, "a stage that throws fails only that execution, at once, and is named") {
  auto [x] = inputs<int>();
  const auto checked = actor<stage>().bind().method<&stage::positive>().bind(x).name("validate");
  const plan compiled = compile(actor<stage>().bind().method<&stage::gated>().bind(board, checked));
  const ref<int> before = compiled.execute(1);
  const ref<int> bad = compiled.execute(-1);
  const ref<int> after = compiled.execute(2);
  // The later stage is still busy with the execution before it.
  CHECK_THROWS_MATCHES(bad.get(wait_limit), task_error,
                       says("stage validate: stage::positive threw std::domain_error"));
  board.raise("open");
  CHECK(get(std::vector{before, after}, wait_limit) == std::vector{1, 2});
}

TEST_CASE_METHOD(with_signals, "after a stage's actor is killed and restarts, later executions succeed") {
  auto [x] = inputs<int>();
  const auto victim = actor<stage>({.max_restarts = 1}).bind();
  const plan compiled =
      compile(task<add>().bind(victim.method<&stage::gated>().bind(board, x).name("slow"), 1));
  const auto process = victim.method<&stage::process>().bind();
  const int first = process.execute().get(wait_limit);
  board.raise("open");
  CHECK(compiled.execute(1).get(wait_limit) == 2);

  ::kill(first, SIGKILL);
  CHECK(recovers(compiled, 3, 2));
  for (int input = 0; input < 20; ++input) CHECK(compiled.execute(input).get(wait_limit) == input + 1);

  ::kill(process.execute().get(wait_limit), SIGKILL);
  for (int tries = 0; tries < 3; ++tries)
    CHECK_THROWS_AS(compiled.execute(1).get(wait_limit), actor_died_error);
}

TEST_CASE_METHOD(with_signals,
                 "a compiled task is retried, and no call of the actors around it is repeated") {
  const bool crashes = GENERATE(true, false);
  auto [x] = inputs<int>();
  const auto before = actor<stage>().bind().method<&stage::sum>().bind(x);
  const auto fragile = task<fail_once>({.retry_exceptions = !crashes}).bind(board, crashes, before);
  const plan compiled = compile(actor<stage>().bind().method<&stage::sum>().bind(fragile));
  // The first actor's totals are 5, 0 and then 1, 2, 3 and so on.
  std::vector results{compiled.execute(5), compiled.execute(-5)};
  std::vector expected{5, 5};
  for (int total = 1; total < 200; ++total) {
    results.push_back(compiled.execute(1));
    expected.push_back(expected.back() + total);
  }
  CHECK(get(results, wait_limit) == expected);
  CHECK(board.count("attempt") == 3);
}

TEST_CASE("a compiled DAG's calls on a durable actor take effect once") {
  auto [x] = inputs<int>();
  const auto counter = actor<stage>({.durable = true}).remote();
  const int worker = counter.method<&stage::process>().remote().get(wait_limit);
  const plan compiled = compile(task<add>().bind(counter.method<&stage::sum>().bind(x), 0));
  std::vector<ref<int>> totals;
  for (int count = 0; count < 500; ++count) {
    totals.push_back(compiled.execute(1));
    if (count == 200) ::kill(worker, SIGKILL);
  }
  for (int expected = 0; const int total : get(totals, wait_limit)) REQUIRE(total == ++expected);
}

TEST_CASE("a deadlock through a compiled DAG is found") {
  const auto caught = actor<circular>().remote();
  CHECK_THROWS_MATCHES(caught.method<&circular::run>().remote(caught).get(wait_limit), deadlock_error,
                       says("call_back"));
}

TEST_CASE(
    "a compiled task that always crashes fails its execution, naming the stage, and the next succeeds") {
  auto [x] = inputs<int>();
  const plan compiled = compile(task<crash_on_zero>().bind(x).name("fragile"));
  CHECK_THROWS_MATCHES(compiled.execute(0).get(wait_limit), actor_died_error, says("stage fragile"));
  CHECK(compiled.execute(1).get(wait_limit) == 1);
}

TEST_CASE("large values pass between compiled stages on different nodes, and are freed") {
  auto [size] = inputs<int>();
  const plan compiled = compile(
      task<last_of>({.node = nodes().back().id}).bind(task<ramp>({.node = nodes().front().id}).bind(size)));
  for (int round = 0; round < 10; ++round)
    CHECK(compiled.execute(500'000 + round).get(wait_limit) == 500'000 + round);
  for (const node_info& each : nodes()) CHECK(eventually([&] { return store_of(each.id).used_bytes == 0; }));
}

TEST_CASE("a task can compile a DAG, and a DAG with no call can be compiled") {
  CHECK(task<run_compiled>().remote(1).get(wait_limit) == 4);
  auto [x] = inputs<int>();
  CHECK(compile(x).execute(5).get(wait_limit) == 5);
  CHECK(compile(constant(6)).execute().get(wait_limit) == 6);
}

TEST_CASE("the compiled stage shows the hosts, and options that need the scheduler are refused") {
  const plan compiled = compile(chain(2), {.disable = {"fuse"}});
  CHECK(compiled.execute(1).get(wait_limit) == 3);
  CHECK_THAT(to_dot(compiled), Contains("as compiled") && Contains("in host 2"));
  CHECK_THAT(to_dot(compiled, {.stage = "executed"}), Contains("2 calls on"));
  CHECK_THROWS_MATCHES(compile(task<add>({.deadline = wait_limit}).bind(1, 2)), input_error,
                       says("deadline"));
}

TEST_CASE("tasks that need the same scarce resource share one host, and are not folded", "[unit]") {
  const auto on = [](double amount) { return task<add>({.pure = true, .resources = {{"device", amount}}}); };
  const auto root = on(1).bind(on(0.5).bind(1, 2), std::get<0>(inputs<int>()));
  const auto stages =
      detail::dag::run_passes(detail::dag::flatten(*detail::inside_of(root)),
                              detail::dag::passes_for({}, detail::dag::destination::compiled));
  CHECK_THAT(stages.report()["fold_constants"].near_misses.at(0).reason, Contains("hosts may hold"));
  std::vector<std::string> places;
  const detail::dag::graph hosted = detail::dag::host_tasks(*stages.optimized());
  for (const auto& each : hosted.vertices) {
    if (!each.placement.empty()) places.push_back(each.placement);
  }
  CHECK(places == std::vector<std::string>(2, "in host 1"));
}

TEST_CASE("an error in a compiled chain names the part that threw") {
  auto [x] = inputs<int>();
  const auto checked =
      task<[](int n) { return stage{}.positive(n); }>().bind(task<add>().bind(x, 0)).name("middle");
  CHECK_THROWS_MATCHES(compile(task<add>().bind(checked, 1)).execute(0).get(wait_limit), task_error,
                       says("stage middle: "));
}
