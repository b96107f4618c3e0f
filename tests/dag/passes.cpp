#include <catch2/catch.hpp>
#include <cstdlib>
#include <sstream>

#include "dag/two_models.hpp"
#include "support/matchers.hpp"
#include "support/signals.hpp"

using namespace troupe;
using namespace troupe::test;
using Catch::Contains;

namespace {

using names = std::vector<std::string>;

int counted_add(const signals& board, int a, int b) {
  board.count("add");
  return a + b;
}

/// How often `counted_add` has run. It counts once more itself, so ask only once.
int additions(const signals& board) {
  return board.count("add") - 1;
}

int fails_at_first(const signals& board) {
  if (board.count("try") == 1) throw std::runtime_error{"not yet"};
  return 7;
}

int crashes_at_first(const signals& board, const std::string& name, int x) {
  if (board.count(name) == 1) std::_Exit(1);
  return x;
}

int refuse(int) {
  throw std::domain_error{"refused"};
}

int stall(const signals& board, int x) {
  board.raise("stalling");
  return eventually(is_cancelled) ? x : 0;
}

/// Too large to travel inside a message, and says where it was made.
std::string bulky(int) {
  return this_node() + std::string(200'000, ' ');
}

std::string maker_of(const std::string& text) {
  return text.substr(0, text.find(' '));
}

struct reader {
  bool is_local(const std::string& text) const { return maker_of(text) == this_node(); }
};

template <class T>
std::string printed(const T& item) {
  return (std::ostringstream{} << item).str();
}

}  // namespace

TEST_CASE_METHOD(with_signals, "equal pure calls run once, and equal impure ones each") {
  const bool pure = GENERATE(true, false);
  auto [x] = inputs<int>("x");
  const auto first = task<counted_add>({.pure = pure}).bind(board, x, 1).name("first");
  const auto second = task<counted_add>({.pure = pure}).bind(board, x, 1).name("second");
  const plan optimized = optimize(task<add>().bind(first, second));
  CHECK(optimized.execute(2).get(wait_limit) == 6);
  CHECK(additions(board) == (pure ? 1 : 2));
  CHECK(optimized.report()["merge_duplicates"].replaced == (pure ? names{"second"} : names{}));
  if (!pure)
    CHECK_THAT(printed(optimized.report()),
               Contains("not merged: `second` repeats a call, but is not marked pure"));
}

TEST_CASE("calls that differ in an argument, its position or an option are not merged", "[unit]") {
  auto [x] = inputs<int>();
  const auto root = outputs(pure_add.bind(x, 1), pure_add.bind(1, x), pure_add.bind(x, 2),
                            task<add>({.max_retries = 0, .pure = true}).bind(x, 1));
  const pass_report report = optimize(root).report()["merge_duplicates"];
  CHECK(report.status == pass_status::changed_nothing);
  REQUIRE(report.near_misses.size() == 1);
  CHECK_THAT(report.near_misses[0].reason, Contains("has other options"));
}

TEST_CASE_METHOD(with_signals, "a folded call runs once for all executions, plans and roots") {
  auto [x] = inputs<int>();
  const auto three = task<counted_add>({.pure = true}).bind(board, constant(1), 2);
  const auto dag = task<add>().bind(three, x);
  const plan optimized = optimize(dag);
  CHECK_FALSE(board.is_raised("add1"));
  for (int input = 0; input < 3; ++input) CHECK(dag.execute(input).get(wait_limit) == 3 + input);
  CHECK(optimized.execute(1).get(wait_limit) == 4);
  CHECK(compile(dag).execute(1).get(wait_limit) == 4);
  CHECK(three.execute().get(wait_limit) == 3);
  CHECK(pure_add.bind(three, three).execute().get(wait_limit) == 6);
  CHECK(additions(board) == 1);
}

TEST_CASE_METHOD(with_signals, "a fold that failed fails its execution, and is tried again at the next") {
  const auto dag = task<add>().bind(task<fails_at_first>({.pure = true}).bind(board), 1);
  CHECK_THROWS_MATCHES(dag.execute().get(wait_limit), task_error, says("not yet"));
  CHECK(dag.execute().get(wait_limit) == 8);
  CHECK(dag.execute().get(wait_limit) == 8);
  CHECK(board.count("try") == 3);
}

TEST_CASE_METHOD(with_signals, "cancelling one execution leaves a fold that others wait for") {
  const auto slow =
      task<[](const signals& gate) { return gate.await("open") ? 7 : 0; }>({.pure = true}).bind(board);
  const std::vector kept{slow.execute(), task<add>().bind(slow, 1).execute()};
  cancel(slow.execute());
  board.raise("open");
  CHECK(get(kept, wait_limit) == std::vector{7, 8});
}

TEST_CASE("the error of a folded call shows at the call that it kept from running") {
  const plan failing = optimize(task<add>().bind(task<refuse>({.pure = true}).bind(1), 1));
  CHECK_THROWS_AS(failing.execute().get(wait_limit), task_error);
  CHECK_THAT(to_dot(failing, {.stage = "executed"}), Contains("not run") && Contains("refuse threw"));
}

TEST_CASE("the report says what was folded and pruned, and why the rest was not", "[unit]") {
  auto [x] = inputs<int>();
  const auto folded = pure_add.bind(pure_add.bind(constant(1).name("one"), 2).name("inner"), 3).name("outer");
  const auto impure = task<add>().bind(4, 5).name("matmul");
  const auto report =
      optimize(outputs(pure_add.bind(folded, x), pure_add.bind(impure, 1).name("late"))).report();
  CHECK(report["fold_constants"].status == pass_status::ran);
  CHECK(report["fold_constants"].duration_ns > 0);
  CHECK(report["fold_constants"].replaced == names{"inner", "outer"});
  CHECK(report["fold_constants"].added == names{"outer"});
  CHECK(report["prune"].removed == names{"one"});
  CHECK_THAT(printed(report), Contains("not folded: `matmul` is not marked pure") &&
                                  Contains("not folded: `late` reads a node that cannot be folded") &&
                                  Contains("place changed nothing"));
  CHECK_THROWS_WITH(report["fold"], Contains("merge_duplicates, fold_constants, prune, fuse, place"));
}

TEST_CASE_METHOD(with_signals, "a scope or the environment switches a pass off for a DAG that has run") {
  const auto dag = task<counted_add>({.pure = true}).bind(board, 1, 2);
  auto again = [&, runs = 0]() mutable {
    CHECK(dag.execute().get(wait_limit) == 3);
    const bool has_run = board.is_raised("add" + std::to_string(runs + 1));
    runs += has_run ? 1 : 0;
    return has_run;
  };
  CHECK(again());
  CHECK_FALSE(again());
  {
    const optimize_scope scope{{.disable = {"fold_constants"}}};
    CHECK(again());
    CHECK(again());
    CHECK_THAT(printed(passes_in_force({.disable = {"fuse"}})),
               Contains("fold_constants: disabled by scope\nprune: enabled\nfuse: disabled by option"));
  }
  CHECK_FALSE(again());
  setenv("TROUPE_DISABLE_PASSES", "place, fold_constants", 1);
  CHECK(again());
  CHECK(optimize(dag).report()["fold_constants"].disabled_by == "TROUPE_DISABLE_PASSES");
  unsetenv("TROUPE_DISABLE_PASSES");
  CHECK_FALSE(again());
}

TEST_CASE("a name that no pass has is refused with those there are", "[unit]") {
  CHECK_THROWS_MATCHES(optimize(chain(1), {.disable = {"fold"}}), input_error,
                       says("no pass 'fold' to disable; the passes are merge_duplicates,"));
  CHECK_THROWS_AS(optimize_scope({.disable = {"fold"}}), input_error);
  for (const pass_report& each : optimize(chain(2), {.disable = {"all"}}).report().passes)
    CHECK(each.status == pass_status::disabled);
}

TEST_CASE("a chain is fused only where nothing would be lost", "[unit]") {
  auto [x] = inputs<int>();
  const auto first = task<add>().bind(x, 1).name("first");
  const auto reason_for = [](const auto& root) {
    return optimize(root).report()["fuse"].near_misses.at(0).reason;
  };
  CHECK(optimize(task<add>().bind(first, x)).report()["fuse"].replaced == names{"first", "add"});
  CHECK(reason_for(task<add>({.cpus = 2}).bind(first, 1)) ==
        "not fused: `first` has other resources than its reader");
  CHECK_THAT(reason_for(task<add>({.max_retries = 0}).bind(first, 1)), Contains("other retry options"));
  CHECK_THAT(reason_for(task<add>().bind(first, task<add>().bind(x, 2))),
             Contains("waits for another result too"));
  CHECK_THAT(reason_for(outputs(task<add>().bind(first, 1), first)), Contains("several readers"));
}

TEST_CASE_METHOD(with_signals,
                 "a fused call that crashes repeats no finished impure part, and each has its retries") {
  auto [last] = inputs<int>();
  for (const char* name : {"a", "b", "c"}) {
    last = task<counted_add>({.max_retries = 1}).bind(board, last, 1);
    last = task<crashes_at_first>({.max_retries = 1}).bind(board, name, last);
  }
  const plan fused = optimize(last);
  REQUIRE(fused.report()["fuse"].replaced.size() == 6);
  CHECK(fused.execute(0).get(wait_limit) == 3);
  CHECK(additions(board) == 3);
  CHECK_THAT(to_dot(fused, {.stage = "executed"}), Contains("3 retries") && Contains("slowest: "));
}

TEST_CASE("a fused call keeps each part's time, and its error names the part") {
  const plan fused = optimize(task<add>().bind(task<refuse>().bind(chain(1).name("first")), 1));
  CHECK_THROWS_MATCHES(fused.execute(1).get(wait_limit), task_error, says("refuse threw std::domain_error"));
  CHECK_THAT(to_dot(fused, {.stage = "executed"}),
             Catch::Matches("[^]*>first [0-9.]+ (n|µ|m)s<[^]*") && Contains("refuse threw"));
}

TEST_CASE_METHOD(with_signals, "cancelling a fused call skips its later parts") {
  const ref<int> result = task<counted_add>().bind(board, task<stall>().bind(board, 1), 1).execute();
  REQUIRE(board.await("stalling"));
  cancel(result);
  CHECK_THROWS_AS(result.get(wait_limit), cancelled_error);
  // These need every CPU of the node, and so start after the cancelled call has ended.
  CHECK(task<add>({.cpus = nodes().front().cpus, .node = this_node()}).remote(1, 1).get(wait_limit) == 2);
  CHECK(additions(board) == 0);
}

TEST_CASE("a heavy result is made on the node of a reader that cannot move") {
  const std::string far = nodes().back().id == this_node() ? nodes().front().id : nodes().back().id;
  auto [x] = inputs<int>();
  const auto pinned = task<maker_of>({.node = far}).bind(task<bulky>().bind(x));
  CHECK(optimize(pinned).report()["place"].changed == names{"bulky"});
  CHECK(pinned.execute(1).get(wait_limit) == far);

  // Where a live actor is shows only once it has been called.
  const auto dag =
      actor<reader>({.node = far}).remote().method<&reader::is_local>().bind(task<bulky>().bind(x));
  dag.execute(1).get(wait_limit);
  CHECK(dag.execute(1).get(wait_limit));
}

TEST_CASE("place leaves light results alone, and says why it leaves a heavy one", "[unit]") {
  auto [x] = inputs<int>();
  CHECK(optimize(task<add>({.node = "a"}).bind(task<add>().bind(x, 1), 1)).report()["place"].status ==
        pass_status::changed_nothing);
  const auto made = task<bulky>().bind(x);
  CHECK_THAT(printed(optimize(outputs(task<maker_of>({.node = "a"}).bind(made),
                                      task<maker_of>({.node = "b"}).bind(made)))
                         .report()),
             Contains("not placed: `bulky` is read in several places"));
  CHECK_THAT(printed(optimize(deployment<maker_of>({.replicas = 2}).bind(made)).report()),
             Contains("several replicas"));
}

TEST_CASE("several outputs give a ref each, whatever they are") {
  auto [x] = inputs<int>();
  const auto sum = task<add>().bind(x, 1);
  const auto root = outputs(sum, x, constant("text"), pure_add.bind(1, 2), actor<model>().bind(5),
                            task<refuse>().bind(sum), sum);
  const plan run = GENERATE(true, false) ? compile(root) : optimize(root);
  const auto [first, input, text, folded, live, failed, again] = run.execute(10);
  CHECK(get(std::vector{first, input, folded, again}, wait_limit) == std::vector{11, 10, 3, 11});
  CHECK(text.get(wait_limit) == "text");
  CHECK(live.get(wait_limit).method<&model::forward>().remote(1).get(wait_limit) == 6);
  CHECK_THROWS_AS(failed.get(wait_limit), task_error);
  CHECK(get(outputs(std::vector{sum, x}).execute(1), wait_limit) == std::vector{2, 1});
}
