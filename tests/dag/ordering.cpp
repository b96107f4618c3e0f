#include <thread>

#include "dag/drawn.hpp"
#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/dag.hpp"

namespace ordering {
namespace {

using namespace troupe;
using namespace troupe::test;

int raise_late(const signals& board, int result) {
  std::this_thread::sleep_for(std::chrono::milliseconds{50});
  if (result < 0) throw std::domain_error{"negative"};
  board.raise("first");
  return result;
}

bool has_seen_first(const signals& board) {
  return board.is_raised("first");
}

int one() {
  return 1;
}

struct sum {
  int add(int amount) { return total += amount; }
  int total = 0;
};

TEST_CASE_METHOD(with_signals,
                 "a call waits for the one that it is to run after, whichever was bound first") {
  const auto second = task<has_seen_first>({.pure = true}).bind(board);
  const auto [given] = inputs<int>();
  second.after(task<raise_late>({.pure = true}).bind(board, given));
  const bool compiles = GENERATE(false, true);
  const auto planned = compiles ? compile(second) : optimize(second);
  CHECK_THROWS_MATCHES(planned.execute(-1).get(), task_error, says("negative"));
  CHECK(planned.execute(1).get());
  CHECK(occurrences(rendered(second, "json"), "\"after\"") == 2);
}

TEST_CASE_METHOD(with_signals, "after changes a graph that has been executed already") {
  const auto second = task<has_seen_first>().bind(board);
  CHECK(!second.execute().get());
  second.after(task<raise_late>().bind(board, 1));
  CHECK(second.execute().get());
}

TEST_CASE("only what the root reaches runs on a bound actor") {
  const auto total = actor<sum>().bind();
  const auto earlier = total.method<&sum::add>().bind(20);
  CHECK(total.method<&sum::add>().bind(1).execute().get() == 1);
  CHECK(total.method<&sum::add>().bind(300).after(earlier).execute().get() == 321);
}

TEST_CASE("an order that could never be kept is refused", "[unit]") {
  const auto first = task<one>().bind();
  const auto second = task<one>().bind().after(first);
  CHECK_THROWS_MATCHES(first.after(second), input_error, says("which depends on it"));
  CHECK_THROWS_MATCHES(first.after(constant(1)), input_error, says("is not one"));

  const auto total = actor<sum>().bind();
  const auto early = total.method<&sum::add>().bind(1);
  early.after(total.method<&sum::add>().bind(2));
  CHECK_THROWS_MATCHES(optimize(early), input_error, says("run in the order bound"));
}

}  // namespace
}  // namespace ordering
