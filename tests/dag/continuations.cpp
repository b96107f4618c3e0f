#include <malloc.h>

#include <csignal>
#include <numeric>

#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/dag.hpp"

namespace troupe::test::continuations {
namespace {

using namespace std::chrono_literals;

int add(int a, int b) {
  return a + b;
}

int sum(const std::vector<int>& numbers) {
  return std::reduce(numbers.begin(), numbers.end());
}

continuation<int> fibonacci(int n) {
  if (n < 2) return n;
  return task<add>().bind(task<fibonacci>().bind(n - 1), task<fibonacci>().bind(n - 2));
}

continuation<int> sum_below(int end) {
  std::vector<node<int>> terms(end);
  for (int i = 0; i < end; ++i) terms[i] = task<add>().bind(i, 0);
  return task<sum>().bind(terms);
}

continuation<int> through_ref(int n) {
  return task<add>().remote(n, 1);
}

continuation<int> count_to(int number, int end) {
  if (number == end) return number;
  return task<count_to>({.pure = true}).bind(number + 1, end);
}

int await_cancellation(const signals& board, int) {
  board.raise("started");
  if (eventually(is_cancelled)) board.raise("cancelled");
  return 0;
}

/// Every level but the last waits for the next, so cancelling has to reach through them all.
continuation<int> stall_at_depth(const signals& board, int depth) {
  if (depth == 0) return task<await_cancellation>().bind(board, 0);
  return task<sum>().bind(std::vector{task<stall_at_depth>().bind(board, depth - 1)});
}

int fail_twice(const signals& board) {
  const int attempt = board.count("step");
  if (attempt <= 2) throw std::runtime_error{"not yet"};
  return attempt;
}

continuation<int> return_fragile(const signals& board) {
  board.count("parent");
  return task<fail_twice>().bind(board);
}

continuation<void> crash_once_at_each_turn(const signals& board, int turns) {
  if (board.count("turn " + std::to_string(turns) + " ") == 1) std::raise(SIGKILL);
  if (turns == 0) return {};
  return task<crash_once_at_each_turn>().bind(board, turns - 1);
}

continuation<int> return_an_input() {
  auto [x] = inputs<int>();
  return task<add>().bind(x, 1);
}

struct dispatcher {
  continuation<int> run(int n) { return ++calls, task<fibonacci>().bind(n); }
  int calls = 0;
};

std::size_t heap_bytes() {
  return mallinfo2().uordblks;
}

}  // namespace

TEST_CASE("a task can return a value, a ref or a graph, to any depth") {
  CHECK(task<fibonacci>().remote(12).get(wait_limit) == 144);
  CHECK(task<sum_below>().remote(100).get(wait_limit) == 4950);
  CHECK(task<add>().remote(task<through_ref>().remote(1), 10).get(wait_limit) == 12);
  CHECK(actor<dispatcher>().remote().method<&dispatcher::run>().remote(7).get(wait_limit) == 13);
  CHECK_THROWS_MATCHES(task<return_an_input>().remote().get(wait_limit), input_error, says("no inputs"));
}

TEST_CASE("a continuation may be anywhere in a fused chain, a compiled DAG or a durable actor") {
  auto [x] = inputs<int>();
  const auto chain = task<fibonacci>().bind(task<add>().bind(task<sum_below>().bind(x), 1));
  CHECK(optimize(chain).report()["fuse"].status == pass_status::ran);
  CHECK(chain.execute(4).get(wait_limit) == 13);
  CHECK(compile(chain).execute(4).get(wait_limit) == 13);
  CHECK(actor<dispatcher>({.durable = true}).remote().method<&dispatcher::run>().remote(7).get(wait_limit) ==
        13);
}

TEST_CASE("a long loop keeps nothing of its finished turns") {
  constexpr int turns = 50'000;
  const std::size_t before = heap_bytes();
  std::size_t most = before;
  const std::vector loop{task<count_to>().remote(0, turns)};
  while (wait(loop, 1, 5ms).ready.empty()) most = std::max(most, heap_bytes());
  CHECK(loop.front().get() == turns);
  // A turn that was kept would take about a kilobyte. Recording takes a few megabytes.
  CHECK(most - before < std::size_t{200} * turns);
}

TEST_CASE_METHOD(with_signals, "cancelling a task, or its deadline, stops the graph that it returned") {
  const bool has_deadline = GENERATE(false, true);
  const auto result = task<stall_at_depth>({.deadline = has_deadline ? time_limit{3s} : time_limit{}})
                          .remote(board, has_deadline ? 1 : 5000);
  REQUIRE(board.await("started"));
  if (has_deadline) {
    CHECK_THROWS_MATCHES(result.get(wait_limit), timeout_error, says("deadline"));
  } else {
    cancel(result);
    CHECK_THROWS_AS(result.get(wait_limit), cancelled_error);
  }
  CHECK(board.await("cancelled"));
}

TEST_CASE_METHOD(with_signals, "a graph's failure is its task's, and so is retried like an exception") {
  CHECK_THROWS_MATCHES(task<return_fragile>().remote(board).get(wait_limit), task_error, says("not yet"));
  CHECK(task<return_fragile>({.retry_exceptions = true}).remote(board).get(wait_limit) == 3);
  CHECK(board.count("parent") == 4);
}

TEST_CASE_METHOD(with_signals, "a crash repeats one turn of a loop, and each turn has its own retries") {
  task<crash_once_at_each_turn>().remote(board, 5).get(wait_limit);
  CHECK(board.count("turn 5 ") == 3);
  CHECK(board.count("turn 0 ") == 3);
}

}  // namespace troupe::test::continuations
