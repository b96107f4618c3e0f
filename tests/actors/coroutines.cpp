// Tasks and methods that are coroutines, and awaiting from coroutines of other kinds.

#include <unistd.h>

#include <csignal>
#include <future>
#include <set>

#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/actors.hpp"
#include "troupe/dag.hpp"

namespace troupe::test::coroutines {
namespace {

using namespace std::chrono_literals;

std::string this_worker() {
  return this_node() + ' ' + std::to_string(getpid());
}

async<std::pair<std::string, std::string>> workers_of_parent_and_child() {
  co_return std::pair{this_worker(), co_await task<this_worker>().remote()};
}

TEST_CASE("10,000 coroutine tasks that each await a child need no more workers than CPUs") {
  std::vector<ref<std::pair<std::string, std::string>>> parents(10'000);
  for (auto& each : parents) each = task<workers_of_parent_and_child>().remote();
  std::set<std::string> workers;
  for (const auto& [parent, child] : get(parents, 4 * wait_limit)) workers.insert({parent, child});
  double cpus = 0;
  for (const node_info& each : nodes()) cpus += each.cpus;
  CHECK(workers.size() <= cpus);
}

async<int> fibonacci(int n) {
  if (n < 2) co_return n;
  const ref<int> first = task<fibonacci>().remote(n - 1);
  const int second = co_await task<fibonacci>({.max_retries = 2, .prefer_node = this_node()}).remote(n - 2);
  co_return co_await first + second;
}

async<int> count_down(int n) {
  if (n == 0) co_return co_await put(0);
  co_return 1 + co_await count_down(n - 1);
}

TEST_CASE("coroutines await tasks and each other") {
  CHECK(task<fibonacci>().remote(12).get(wait_limit) == 144);
  CHECK(task<count_down>().remote(1000).get(wait_limit) == 1000);
  CHECK(fibonacci(5).get() == 5);
}

TEST_CASE("a coroutine that cannot leave its worker blocks instead") {
  CHECK(task<fibonacci>({.max_retries = 0}).remote(4).get(wait_limit) == 3);
  CHECK(task<fibonacci>({.memory_bytes = 1000}).remote(4).get(wait_limit) == 3);
  const auto [n] = inputs<int>();
  const auto twice = task<fibonacci>().bind(task<fibonacci>().bind(n));
  CHECK(twice.execute(6).get(wait_limit) == 21);
  CHECK(compile(twice).execute(6).get(wait_limit) == 21);
}

std::vector<char> zeros(int size) {
  return std::vector<char>(size);
}

async<std::string> use_after_waiting(const std::string& text, const std::span<const int>& numbers) {
  const ref<std::vector<char>> large = task<zeros>({.spread = true}).remote(1'000'000);
  const std::size_t size = (co_await large).size();
  co_return text + std::to_string(numbers.back() + size);
}

TEST_CASE("a coroutine's arguments live as long as it does") {
  const std::string text(100, 'x');
  CHECK(task<use_after_waiting>().remote(text, std::vector{1, 2}).get(wait_limit) == text + "1000002");
}

int fail() {
  throw std::range_error{"too far"};
}

generator<int> count_to(int end) {
  for (int i = 1; i <= end; ++i) co_yield co_await put(i);
}

async<int> sum_and_recover() {
  int sum = 0;
  stream<int> items = task<count_to>().remote(100);
  while (const std::optional<int> item = co_await items) sum += *item;
  try {
    co_await task<fail>().remote();
  } catch (const task_error&) {
    sum = -sum;
  }
  co_return sum;
}

async<> pass_on_failure() {
  co_await task<fail>().remote();
}

async<continuation<int>> go_on_with_graph() {
  co_return task<fibonacci>().bind(co_await task<fibonacci>().remote(5));
}

TEST_CASE("a coroutine reads streams, catches errors and returns graphs") {
  CHECK(task<sum_and_recover>().remote().get(wait_limit) == -5050);
  CHECK_THROWS_MATCHES(task<pass_on_failure>().remote().get(wait_limit), task_error, says("too far"));
  CHECK(task<go_on_with_graph>().remote().get(wait_limit) == 5);
}

struct gate {
  int pass(const signals& board) { return board.await("open") ? 1 : 0; }
};

async<int> await_gate(signals board, ref<int> opened, int crashes) {
  const int attempt = board.count("attempt");
  board.raise("pid" + std::to_string(getpid()));
  try {
    co_await opened;
  } catch (const cancelled_error&) {
    board.raise("cancelled");
    throw;
  }
  if (attempt <= crashes) std::raise(SIGKILL);
  co_return attempt;
}

struct with_gate : with_signals {
  ref<int> opened = actor<gate>().remote().method<&gate::pass>().remote(board);
};

TEST_CASE_METHOD(with_gate, "cancelling wakes a suspended task") {
  const ref<int> waiting = task<await_gate>().remote(board, opened, 0);
  REQUIRE(board.await("attempt1"));
  cancel(waiting);
  CHECK(board.await("cancelled"));
  board.raise("open");
}

TEST_CASE_METHOD(with_gate, "a coroutine that crashes after a wait uses up its retries") {
  const ref<int> crashing = task<await_gate>({.max_retries = 1}).remote(board, opened, 9);
  REQUIRE(board.await("attempt1"));
  board.raise("open");
  CHECK_THROWS_MATCHES(crashing.get(wait_limit), worker_died_error, says("in 2 attempts"));
}

/// Ends the worker that it finds the suspended task in.
bool crash_beside(const signals& board) {
  if (board.is_raised("pid" + std::to_string(getpid())) && board.count("crash") <= 3) std::raise(SIGKILL);
  return board.is_raised("crash3");
}

TEST_CASE_METHOD(with_gate, "another task's crash costs a suspended task no retry") {
  const task_options here{.max_retries = 1, .node = this_node()};
  const ref<int> waiting = task<await_gate>(here).remote(board, opened, 0);
  REQUIRE(eventually([&] {
    return board.is_raised("attempt1") &&
           task<crash_beside>({.max_retries = 9, .node = here.node}).remote(board).get(wait_limit);
  }));
  board.raise("open");
  CHECK(waiting.get(wait_limit) == 4);
}

async<int> outlive_own_actor() {
  const handle<gate> own = actor<gate>({.prefer_node = this_node()}).remote();
  const scratch_folder folder;
  const signals board{folder.path()};
  board.raise("open");
  co_await own.method<&gate::pass>().remote(board);
  kill(own);
  co_return co_await task<fibonacci>().remote(7);
}

async<int> count_attempts(signals board) {
  const int attempt = board.count("attempt");
  co_await outlive_own_actor();
  co_return attempt;
}

TEST_CASE_METHOD(with_signals, "an actor does not get the worker of a suspended task") {
  CHECK(task<count_attempts>().remote(board).get(wait_limit) == 1);
}

async<bool> survive_child() {
  co_await task<fibonacci>().remote(3);
  try {
    co_await task<std::raise>({.max_retries = 0}).remote(SIGKILL);
  } catch (const worker_died_error&) {
    co_return true;
  }
  co_return false;
}

TEST_CASE("a task without retries does not get the worker of a suspended task") {
  CHECK(task<survive_child>().remote().get(wait_limit));
}

async<int> block_after_waiting() {
  const int first = co_await task<fibonacci>().remote(3);
  co_return first + task<fibonacci>().remote(6).get();
}

TEST_CASE("a coroutine may also block") {
  std::vector<ref<int>> all(20);
  for (ref<int>& each : all) each = task<block_after_waiting>().remote();
  CHECK(get(all, wait_limit) == std::vector(20, 10));
}

struct front {
  async<int> ask(ref<int> answer) {
    ++waiting;
    co_return co_await answer;
  }
  std::pair<int, std::size_t> waiting_and_threads() const {
    return {waiting, std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {})};
  }
  async<int> ask_self(handle<front> self) { co_return co_await self.method<&front::ask>().remote(put(1)); }

  std::atomic<int> waiting = 0;
};

TEST_CASE_METHOD(with_gate, "waiting methods hold no threads") {
  const handle<front> busy = actor<front>({.max_concurrency = 1000}).remote();
  std::vector<ref<int>> answers(999);
  for (ref<int>& each : answers) each = busy.method<&front::ask>().remote(opened);
  const auto state = [&] { return busy.method<&front::waiting_and_threads>().remote().get(wait_limit); };
  REQUIRE(eventually([&] { return state().first == 999; }));
  CHECK(state().second < 100);
  board.raise("open");
  CHECK(get(answers, wait_limit) == std::vector(999, 1));
}

TEST_CASE("a waiting method counts against the concurrency, and its deadlock is found") {
  const handle<front> alone = actor<front>().remote();
  CHECK_THROWS_AS(alone.method<&front::ask_self>().remote(alone).get(wait_limit), deadlock_error);
}

/// The simplest coroutine type of another library.
struct detached {
  struct promise_type {
    detached get_return_object() const { return {}; }
    std::suspend_never initial_suspend() const { return {}; }
    std::suspend_never final_suspend() const noexcept { return {}; }
    void return_void() const {}
    void unhandled_exception() const { throw; }
  };
};

detached add_up(std::promise<int> sum) {
  stream<int> items = task<count_to>().remote(3);
  int total = co_await task<fibonacci>({.cpus = 0.5}).remote(7);
  while (const std::optional<int> item = co_await items) total += *item;
  sum.set_value(total);
}

int add_up_in_task() {
  std::promise<int> sum;
  std::future<int> result = sum.get_future();
  add_up(std::move(sum));
  return result.get() + task<fibonacci>().remote(1).future().get();
}

TEST_CASE("any coroutine can await, and a task that waits for a future lends out its CPU") {
  std::vector<ref<int>> all(8);
  for (ref<int>& each : all) each = task<add_up_in_task>().remote();
  CHECK(get(all, wait_limit) == std::vector(8, 20));
}

TEST_CASE_METHOD(with_gate, "a future can be polled") {
  std::future<int> result = opened.future();
  CHECK(result.wait_for(0s) == std::future_status::timeout);
  board.raise("open");
  REQUIRE(result.wait_for(wait_limit) == std::future_status::ready);
  CHECK(result.get() == 1);
}

}  // namespace
}  // namespace troupe::test::coroutines
