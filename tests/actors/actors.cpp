#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <filesystem>
#include <set>

#include "support/helpers.hpp"
#include "support/matchers.hpp"
#include "troupe/actors.hpp"

using troupe::actor;
using troupe::actor_died_error;
using troupe::task;
using troupe::test::eventually;
using troupe::test::is_running;
using troupe::test::says;
using troupe::test::scratch_folder;
using troupe::test::wait_limit;

namespace {

struct counter {
  explicit counter(int start) : total{start} {
    if (start < 0) throw std::invalid_argument{"a count cannot be negative"};
  }
  int bump(int by) { return total += by; }
  int fail() const { throw std::runtime_error{"at " + std::to_string(total)}; }
  int crash() const { return std::raise(SIGKILL); }
  int pid() const { return getpid(); }
  std::string node() const { return troupe::this_node(); }

  int total;
};

struct leaves_a_mark {
  ~leaves_a_mark() { std::filesystem::create_directory(path + "/ended"); }
  void mark(int n) const { std::filesystem::create_directory(path + "/" + std::to_string(n)); }

  std::string path;
};

int bump_through(const troupe::handle<counter>& c, int by) {
  return c.method<&counter::bump>().remote(by).get();
}

int after_file(const std::string& path, int result) {
  return eventually([&] { return std::filesystem::exists(path); }) ? result : -1;
}

}  // namespace

TEST_CASE("an actor keeps its state and runs one caller's calls in order") {
  const auto c = actor<counter>().remote(troupe::put(0));
  std::vector<troupe::ref<int>> totals(5000);
  for (auto& each : totals) each = c.method<&counter::bump>().remote(1);
  std::vector<int> expected(totals.size());
  std::iota(expected.begin(), expected.end(), 1);
  CHECK(troupe::get(totals) == expected);
}

TEST_CASE("a call that waits for an argument holds back later calls") {
  const scratch_folder folder;
  const auto c = actor<counter>().remote(0);
  const auto first =
      c.method<&counter::bump>().remote(task<after_file>().remote((folder / "go").string(), 10));
  const auto second = c.method<&counter::bump>().remote(1);
  CHECK(task<bump_through>().remote(c, 0).get() == 0);
  folder.write("go", "");
  CHECK(troupe::get(std::vector{first, second}) == std::vector{10, 11});
}

TEST_CASE("a handle works on every node, and outlives the process that made it") {
  const auto c =
      task<[] { return actor<counter>().remote(0); }>({.node = troupe::nodes().back().id}).remote().get();
  for (const auto& node : troupe::nodes()) task<bump_through>({.node = node.id}).remote(c, 1).get();
  CHECK(bump_through(c, 0) == static_cast<int>(troupe::nodes().size()));
}

TEST_CASE("a method's exception leaves the actor alive, and a constructor's does not") {
  const auto c = actor<counter>().remote(4);
  CHECK_THROWS_MATCHES(c.method<&counter::fail>().remote().get(), troupe::task_error,
                       says("counter::fail threw"));
  CHECK(bump_through(c, 1) == 5);
  CHECK_THROWS_MATCHES(bump_through(actor<counter>().remote(-1), 1), actor_died_error,
                       says("a count cannot be negative"));
}

TEST_CASE("an actor finishes its calls after its last handle goes, then ends") {
  const scratch_folder folder;
  {
    const auto marker = actor<leaves_a_mark>().remote(folder.path().string());
    for (int i = 0; i < 20; ++i) marker.method<&leaves_a_mark::mark>().remote(i);
  }
  REQUIRE(eventually([&] { return std::filesystem::exists(folder / "ended"); }));
  CHECK(std::filesystem::exists(folder / "19"));
}

TEST_CASE("after a crash the running call fails, and the calls behind it go to the restarted actor") {
  const auto c = actor<counter>({.max_restarts = 1}).remote(100);
  const auto before = c.method<&counter::bump>().remote(5);
  const auto crashed = c.method<&counter::crash>().remote();
  const auto after = c.method<&counter::bump>().remote(1);
  CHECK(before.get() == 105);
  CHECK_THROWS_MATCHES(crashed.get(wait_limit), actor_died_error, says("SIGKILL"));
  CHECK(after.get(wait_limit) == 101);

  c.method<&counter::crash>().remote();
  CHECK_THROWS_AS(bump_through(c, 1), actor_died_error);
}

TEST_CASE("kill ends an actor for good") {
  const auto c = actor<counter>({.max_restarts = -1}).remote(0);
  const int pid = c.method<&counter::pid>().remote().get();
  troupe::kill(c);
  CHECK_THROWS_MATCHES(bump_through(c, 1), actor_died_error, says("troupe::kill"));
  CHECK(eventually([&] { return !is_running(pid); }));
}

TEST_CASE("a name finds its actor while it lives, and is free again afterwards") {
  auto c = actor<counter>({.name = "hits"}).remote(7);
  CHECK(task<[] { return bump_through(troupe::find_actor<counter>("hits"), 1); }>().remote().get() == 8);
  CHECK_THROWS_MATCHES(actor<counter>({.name = "hits"}).remote(0), troupe::input_error, says("is taken"));
  CHECK_THROWS_MATCHES(troupe::find_actor<leaves_a_mark>("hits"), troupe::input_error, says("is a counter"));
  troupe::kill(c);
  CHECK_THROWS_AS(troupe::find_actor<counter>("hits"), troupe::input_error);

  c = actor<counter>({.name = "hits"}).remote(0);
  c = {};
  CHECK(bump_through(actor<counter>({.name = "hits"}).remote(1), 1) == 2);
}
