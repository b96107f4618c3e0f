#include <catch2/catch.hpp>
#include <sstream>

#include "dag/two_models.hpp"
#include "support/matchers.hpp"
#include "support/signals.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

using names = std::vector<std::string>;

int multiply(int a, int b) {
  return a * b;
}

int ticket(const signals& board) {
  return board.count("ticket");
}

int distance(int a, int b) {
  return std::abs(a - b);
}

ref<int> stored(int x) {
  return put(x);
}

int crash() {
  std::_Exit(1);
}

struct running_sum {
  int add(int x) { return total += x; }
  int total = 0;
};

const pass drop_zeros{"drop_zeros", [](const pass_node& call) -> any_node {
                        if (call.calls<add>() && call.value<int>(1) == 0) return call.argument<int>(0);
                        if (call.calls<multiply>() && call.value<int>(1) == 0) return constant(0);
                        call.explain("`" + call.name() + "` has no zero");
                        return {};
                      }};

const pass wrong{"wrong", [](const pass_node& call) -> any_node {
                   return call.calls<multiply>()
                              ? task<add>({.pure = true}).bind(call.argument<int>(0), call.argument<int>(1))
                              : any_node{};
                 }};

const auto pure_multiply = task<multiply>({.pure = true});

}  // namespace

TEST_CASE("a user's pass replaces calls, the root too, and the others build on it") {
  auto [x] = inputs<int>("x");
  const auto zero = pure_multiply.bind(pure_add.bind(x, 5).name("orphan"), constant(0)).name("zero");
  const auto seven = pure_add.bind(zero, 7).name("seven");
  const plan optimized =
      optimize(pure_add.bind(pure_add.bind(x, seven).name("sum"), 0).name("root"), {.passes = {drop_zeros}});
  CHECK(optimized.execute(1).get(wait_limit) == 8);
  const optimization_report report = optimized.report();
  CHECK(report["drop_zeros"].replaced == names{"zero", "root"});
  CHECK(report["drop_zeros"].near_misses.at(0).reason == "`orphan` has no zero");
  CHECK(report["fold_constants"].replaced == names{"seven"});
  CHECK(report["prune"].removed == names{"constant", "orphan"});
  CHECK(optimize(pure_add.bind(x, 0), {.passes = {drop_zeros}}).execute(4).get(wait_limit) == 4);
}

TEST_CASE_METHOD(with_signals, "an impure call that a pass orphans still runs") {
  const optimize_scope scope{{.passes = {drop_zeros}}};
  const auto dag = task<multiply>().bind(task<ticket>().bind(board), 0);
  CHECK(dag.execute().get(wait_limit) == 0);
  CHECK(board.await("ticket1"));
  CHECK(optimize(dag).report()["prune"].near_misses.at(0).reason ==
        "not pruned: `ticket` has no reader, but is not marked pure");
}

TEST_CASE("a value folded after a user's pass reaches no other plan") {
  const auto dag = pure_add.bind(pure_multiply.bind(3, 4), 1);
  CHECK(optimize(dag, {.passes = {wrong}}).execute().get(wait_limit) == 8);
  CHECK(dag.execute().get(wait_limit) == 13);
  CHECK(optimize(dag, {.passes = {wrong}}).execute().get(wait_limit) == 8);
}

TEST_CASE("a pass that is badly made is refused", "[unit]") {
  const auto with = [](const pass& made) { return optimize(chain(2), {.passes = {made}}); };
  CHECK_THROWS_MATCHES(with({"../x", wrong.rewrite}), input_error, says("letters, digits and underscores"));
  CHECK_THROWS_MATCHES(with({"fuse", wrong.rewrite}), input_error, says("cannot be named fuse"));
  CHECK_THROWS_MATCHES(with({"empty"}), input_error, says("has no function"));
  CHECK_THROWS_MATCHES(with({"far", [](const pass_node& call) { return call.argument<int>(2); }}),
                       input_error, says("none at position 2"));
  CHECK_THROWS_MATCHES(with({"inputs", [](const pass_node&) { return chain(1); }}), input_error,
                       says("read inputs except"));

  node<int> escaped;
  with({"leaky", [&](const pass_node& call) { return escaped = call.argument<int>(0), any_node{}; }});
  CHECK_THROWS_MATCHES(to_dot(escaped), input_error, says("valid only until"));
}

TEST_CASE("check names the first pass that changes the result, and spares the DAG's own actors") {
  auto [x] = inputs<int>();
  const auto dag = actor<running_sum>().bind().method<&running_sum::add>().bind(
      pure_add.bind(pure_multiply.bind(x, pure_add.bind(1, 2)), 0));
  CHECK(dag.execute(4).get(wait_limit) == 12);
  CHECK(optimize(dag, {.passes = {drop_zeros}}).check(4).agrees());

  const check_report found = optimize(dag, {.passes = {drop_zeros, wrong}}).check(4);
  CHECK(found.culprit == "wrong");
  CHECK_THAT((std::ostringstream{} << found).str(),
             Contains("drop_zeros: 12\nwrong: 7\nwrong is the first pass"));
  CHECK(dag.execute(4).get(wait_limit) == 24);
}

TEST_CASE_METHOD(with_signals, "check exposes a call that is wrongly marked pure") {
  const auto draw = [&] { return task<ticket>({.pure = true}).bind(board); };
  CHECK(optimize(task<distance>().bind(draw(), draw())).check().culprit == "merge_duplicates");
  CHECK(optimize(draw()).check().culprit == "built");
}

TEST_CASE("check looks behind refs, and counts a crash as a result") {
  const auto dag = task<stored>().bind(pure_multiply.bind(std::get<0>(inputs<int>()), 3));
  CHECK(optimize(dag, {.passes = {wrong}}).check(4).culprit == "wrong");
  const pass fatal{"fatal", [](const pass_node& call) -> any_node {
                     return call.calls<multiply>() ? task<crash>({.max_retries = 0}).bind() : any_node{};
                   }};
  CHECK(optimize(dag, {.passes = {fatal}}).check(4).culprit == "fatal");
}

TEST_CASE_METHOD(with_signals,
                 "a replacement shares an earlier node of the program's, and cannot read a later one") {
  const auto earlier = task<ticket>().bind(board);
  const auto product = task<multiply>().bind(1, 1);
  const auto later = task<ticket>().bind(board);
  const auto with = [&](const any_node& replacement) {
    const pass swap{"swap",
                    [=](const pass_node& call) { return call.calls<multiply>() ? replacement : any_node{}; }};
    return optimize(outputs(earlier, product, later), {.passes = {swap}});
  };
  CHECK(with(earlier).report()["swap"].added.empty());
  CHECK_THROWS_MATCHES(with(later), input_error, says("cannot read ticket_1, which was bound after it"));
}
