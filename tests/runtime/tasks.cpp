#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <filesystem>
#include <numeric>
#include <set>
#include <thread>

#include "support/helpers.hpp"
#include "support/matchers.hpp"
#include "troupe/runtime.hpp"

using namespace std::chrono_literals;
using Catch::Contains;
using troupe::task;
using troupe::test::eventually;
using troupe::test::says;
using troupe::test::scratch_folder;
using troupe::test::wait_limit;

namespace {

int add(int a, int b) {
  return a + b;
}

int process_id() {
  return getpid();
}

void nothing() {}

std::string greet(std::string_view name, std::optional<int> times) {
  return std::string{name} + std::to_string(times.value_or(1));
}

int out_of_range(int) {
  throw std::out_of_range{"no such row"};
}

int crash() {
  return std::raise(SIGKILL);
}

/// Counts its attempts in `folder`, and crashes in the first `crashes` of them.
int crash_at_first(const std::string& folder, int crashes) {
  int attempt = 1;
  while (!std::filesystem::create_directory(folder + "/" + std::to_string(attempt))) ++attempt;
  return attempt <= crashes ? crash() : attempt;
}

bool wait_for_file(const std::string& path) {
  return eventually([&] { return std::filesystem::exists(path); });
}

int recurse(int depth) {
  // With small frames, the thread sanitizer's own record of the stack would overflow first.
  const std::array<char, 1024> frame{};
  return depth < 0 ? 0 : recurse(depth + 1) + frame.back();
}

int fibonacci(int n) {
  if (n < 2) return n;
  const auto a = task<fibonacci>().remote(n - 1);
  const auto b = task<fibonacci>().remote(n - 2);
  return a.get() + b.get();
}

}  // namespace

TEST_CASE("a task runs in another process, and a ref stands in for its value") {
  const auto a = task<add>().remote(1, 2);
  CHECK(troupe::get(std::vector{a, task<add>().remote(a, 4), task<add>().remote(a, a)}) ==
        std::vector{3, 7, 6});
  CHECK(task<process_id>().remote().get() != getpid());
  CHECK(task<[](double x) { return x / 2; }>().remote(a).get() == 1.5);
  CHECK_NOTHROW(troupe::get(std::vector{task<nothing>().remote()}));
}

TEST_CASE("text converts, and a trailing optional may be left out") {
  CHECK(task<greet>().remote("a").get() == "a1");
  CHECK(task<greet>().remote(std::string{"b"}, 5).get() == "b5");
  CHECK(task<greet>().remote(troupe::put("c"), troupe::put(7)).get() == "c7");
}

TEST_CASE("many tasks from many threads each get their own result") {
  constexpr int count = 5000;
  std::array<long, 4> sums{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(sums.size());
    for (long& sum : sums) {
      threads.emplace_back([&sum] {
        std::vector<troupe::ref<int>> results(count);
        for (int i = 0; i < count; ++i) results[i] = task<add>().remote(i, 1);
        for (int i = 0; i < count; ++i) sum += results[i].get() == i + 1 ? 1 : 0;
      });
    }
  }
  CHECK(sums == std::array<long, 4>{count, count, count, count});
}

TEST_CASE("an exception arrives with its function, node, type and message") {
  try {
    task<out_of_range>({.node = troupe::this_node()}).remote(1).get();
    FAIL("it did not throw");
  } catch (const troupe::task_error& thrown) {
    CHECK(thrown.function() == "out_of_range");
    CHECK(thrown.node() == troupe::this_node());
    CHECK(thrown.type() == "std::out_of_range");
    CHECK(thrown.message() == "no such row");
  }
  CHECK_THROWS_WITH(task<[] { throw 7; }>().remote().get(), Contains("lambda threw int"));
}

TEST_CASE("a failure passes down a chain of any length") {
  const scratch_folder folder;
  auto last = task<[](bool) { return out_of_range(0); }>().remote(
      task<wait_for_file>().remote((folder / "go").string()));
  for (int i = 0; i < 100'000; ++i) last = task<add>().remote(last, 1);
  folder.write("go", "");
  CHECK_THROWS_WITH(last.get(wait_limit), Contains("no such row"));
}

TEST_CASE("a crashed task is retried as often as it allows") {
  const scratch_folder folder;
  CHECK(task<crash_at_first>({.max_retries = 2}).remote(folder.path().string(), 2).get(wait_limit) == 3);
  CHECK_THROWS_MATCHES(task<crash>({.max_retries = 1}).remote().get(wait_limit), troupe::worker_died_error,
                       says("crash did not finish in 2 attempts") && says("SIGKILL"));
}

TEST_CASE("a crash does not count against the tasks queued behind it") {
  std::vector<troupe::ref<int>> bystanders;
  bystanders.reserve(2000);
  for (int i = 0; i < 2000; ++i) {
    if (i == 1000) task<crash>({.max_retries = 0}).remote();
    bystanders.push_back(task<add>({.max_retries = 0}).remote(i, 0));
  }
  const auto values = troupe::get(bystanders, wait_limit);
  CHECK(std::reduce(values.begin(), values.end()) == 1999 * 1000);
}

TEST_CASE("the results of short tasks do not wait for a slow one that follows them") {
  constexpr auto pass = [](const std::string& gate) { return gate.empty() || wait_for_file(gate); };
  const scratch_folder folder;
  // Across nodes, it is the worker's node that must be woken.
  const auto far = task<pass>({.node = troupe::nodes().back().id});
  std::vector<troupe::ref<bool>> before;
  before.reserve(2000);
  for (int i = 0; i < 2000; ++i) before.push_back(far.remote(""));
  const auto slow = far.remote((folder / "go").string());
  for (int i = GENERATE(0, 1, 2, 50); i > 0; --i) far.remote("");
  CHECK(troupe::get(before, wait_limit) == std::vector(2000, true));
  folder.write("go", "");
  CHECK(slow.get());
}

TEST_CASE("wait and get respect their deadlines, and the task goes on") {
  const scratch_folder folder;
  const auto slow = task<wait_for_file>().remote((folder / "go").string());
  const auto quick = troupe::put(true);
  CHECK_THROWS_AS(slow.get(1ms), troupe::timeout_error);
  const auto [ready, pending] = troupe::wait(std::vector{slow, quick}, 2, 1ms);
  CHECK(ready == std::vector{quick});
  CHECK(pending == std::vector{slow});
  CHECK_THROWS_AS(troupe::wait(std::vector{slow}, 2), troupe::input_error);

  folder.write("go", "");
  CHECK(troupe::wait(std::vector{slow, quick}, 2).ready == std::vector{slow, quick});
  CHECK(slow.get());
}

TEST_CASE("tasks that wait for tasks lend out their CPUs") {
  CHECK(task<fibonacci>().remote(10).get(wait_limit) == 55);
}

TEST_CASE("a task runs on the node that it names") {
  for (const troupe::node_info& node : troupe::nodes()) {
    CHECK(task<troupe::this_node>({.node = node.id}).remote().get() == node.id);
  }
}

TEST_CASE("tasks that find no room on their own node use the others") {
  constexpr auto meet = [](const std::string& folder, int id, int count) {
    std::filesystem::create_directory(folder + "/" + std::to_string(id));
    for (int other = 0; other < count; ++other) wait_for_file(folder + "/" + std::to_string(other));
    return troupe::this_node();
  };
  const scratch_folder folder;
  const int slots = 2 * static_cast<int>(troupe::nodes().size());
  std::vector<troupe::ref<std::string>> places(slots);
  for (int id = 0; id < slots; ++id) places[id] = task<meet>().remote(folder.path().string(), id, slots);
  const auto used = troupe::get(places, wait_limit);
  CHECK(std::set(used.begin(), used.end()).size() == troupe::nodes().size());
}

TEST_CASE("bad options and empty refs are refused by name") {
  CHECK_THROWS_WITH(task<add>({.cpus = -1}).remote(1, 2), Contains("cpus must be"));
  CHECK_THROWS_WITH(task<add>({.max_retries = -2}).remote(1, 2), Contains("max_retries must be"));
  CHECK(task<add>({.max_retries = -1}).remote(1, 2).get() == 3);
  CHECK_THROWS_WITH(task<add>().remote(troupe::ref<int>{}, 2), Contains("this ref is empty"));
  CHECK_THROWS_MATCHES(task<add>({.cpus = 3}).remote(1, 2).get(wait_limit), troupe::unschedulable_error,
                       says("it needs 3 CPUs, and no node has more than 2 CPUs"));
}

TEST_CASE("an option refuses an integer whose high bits it would drop", "[unit]") {
  const auto retries = [](auto given) {
    return troupe::task_options{.max_retries = given}.max_retries.value();
  };
  CHECK(retries(std::size_t{INT_MAX}) == INT_MAX);
  CHECK(retries(std::int64_t{-1}) == -1);
  CHECK_THROWS_WITH(retries((std::int64_t{1} << 32) + 3),
                    "4294967299 is out of range for an option of 32 bits");
  CHECK_THROWS_AS(retries(~0U), troupe::input_error);
  CHECK_THROWS_AS(troupe::task_options{.memory_bytes = SIZE_MAX}, troupe::input_error);
}

TEST_CASE("an integer that does not fit its parameter is refused") {
  CHECK(task<add>().remote(std::int64_t{1}, std::size_t{2}).get() == 3);
  CHECK_THROWS_MATCHES(task<add>().remote(1, 5'000'000'000), troupe::input_error,
                       says("argument 2 is 5000000000"));
}

TEST_CASE("a crash is reported with its signal and its stack, even after an overflow") {
  CHECK_THROWS_MATCHES(task<recurse>({.max_retries = 0}).remote(0).get(wait_limit), troupe::worker_died_error,
                       says("SIGSEGV") && says("\n    at recurse"));
}

TEST_CASE("get of several refs throws the first error without waiting for the others") {
  const auto slow = task<[](int) { return static_cast<int>(sleep(600)); }>({.cpus = 0}).remote(0);
  const std::vector refs{slow, task<out_of_range>().remote(0)};
  CHECK_THROWS_MATCHES(troupe::get(refs, wait_limit), troupe::task_error, says("no such row"));
  CHECK_THROWS_MATCHES(troupe::get(refs), troupe::task_error, says("no such row"));
  troupe::cancel(slow);
}
