// Actors that run several calls at once, share a worker, or form a pool.

#include <unistd.h>

#include <atomic>
#include <catch2/catch.hpp>
#include <csignal>
#include <set>

#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/actors.hpp"

using namespace std::chrono_literals;
using namespace troupe::test;
using troupe::actor;
using troupe::handle;

namespace {

class guest {
public:
  guest(signals board, int id) : board_{std::move(board)}, id_{id} {}
  ~guest() {
    if (id_ < 0) board_.raise("destroyed");
  }

  int id() const { return id_; }
  int pid() const { return getpid(); }
  int ask(const handle<guest>& other) const { return other.method<&guest::id>().remote().get(); }
  bool meet(int count) const {
    return board_.count("met") > 0 && board_.await("met" + std::to_string(count));
  }
  int crash_once() const { return board_.count("crash") == 1 ? std::raise(SIGKILL) : id_; }

  /// Returns how many calls were running when it began.
  int stay_until(const std::string& release) {
    const int running = ++running_;
    board_.raise("running " + std::to_string(running));
    const bool released = eventually([&] { return board_.is_raised(release) || troupe::is_cancelled(); });
    --running_;
    return released ? running : -1;
  }

  int square(int x) const {
    if (x < 0) throw std::domain_error{"negative"};
    return x == 0 && !board_.await("go") ? -1 : x * x;
  }

  troupe::generator<int> count_from_id(int count) const {
    for (int i = 0; i < count; ++i) co_yield id_ + i;
  }

private:
  signals board_;
  int id_;
  std::atomic<int> running_ = 0;
};

}  // namespace

TEST_CASE_METHOD(with_signals, "an actor runs as many calls at once as max_concurrency allows, and no more") {
  const auto host = actor<guest>({.max_concurrency = 4}).remote(board, 0);
  std::vector<troupe::ref<int>> calls(12);
  for (auto& each : calls) each = host.method<&guest::stay_until>().remote("go");
  REQUIRE(board.await("running 4"));
  board.raise("go");
  CHECK(std::ranges::max(troupe::get(calls, wait_limit)) == 4);
  CHECK(host.method<&guest::ask>().remote(host).get(wait_limit) == 0);
}

TEST_CASE_METHOD(with_signals, "cancelling a method leaves its actor alive") {
  const auto host = actor<guest>().remote(board, 7);
  const auto running = host.method<&guest::stay_until>().remote("never");
  const auto queued = host.method<&guest::stay_until>({.deadline = 1ms}).remote("never");
  REQUIRE(board.await("running 1"));
  CHECK_THROWS_AS(queued.get(), troupe::timeout_error);
  troupe::cancel(running);
  CHECK(host.method<&guest::id>().remote().get(wait_limit / 2) == 7);
}

TEST_CASE_METHOD(with_signals, "a method with retries is sent again to the restarted actor") {
  const auto host = actor<guest>({.max_restarts = 1}).remote(board, 7);
  CHECK(host.method<&guest::crash_once>({.max_retries = 1}).remote().get(wait_limit) == 7);
}

TEST_CASE_METHOD(with_signals, "a method can be a generator") {
  auto items = actor<guest>().remote(board, 7).method<&guest::count_from_id>().remote(100);
  int sum = 0;
  for (const int each : items) sum += each;
  CHECK(sum == 700 + 4950);
}

TEST_CASE_METHOD(with_signals, "actors that share a worker call each other, and pass one that is slow") {
  const auto a = actor<guest>({.shared = true}).remote(board, 1);
  const auto b = actor<guest>({.shared = true}).remote(board, 2);
  CHECK(a.method<&guest::pid>().remote().get() == b.method<&guest::pid>().remote().get());
  CHECK(a.method<&guest::ask>().remote(b).get(wait_limit) == 2);
  const auto slow = a.method<&guest::stay_until>().remote("go");
  REQUIRE(board.await("running 1"));
  CHECK(b.method<&guest::id>().remote().get(wait_limit / 2) == 2);
  board.raise("go");
  CHECK(slow.get() == 1);
}

TEST_CASE_METHOD(with_signals, "slow calls to actors that share a worker all get to run at once") {
  std::vector<troupe::ref<bool>> calls(20);
  for (auto& each : calls)
    each = actor<guest>({.shared = true}).remote(board, 0).method<&guest::meet>().remote(20);
  CHECK(troupe::get(calls) == std::vector(20, true));
}

TEST_CASE_METHOD(with_signals, "an actor that shares its worker ends alone") {
  const auto staying = actor<guest>({.shared = true}).remote(board, 1);
  auto leaving = actor<guest>({.shared = true}).remote(board, -1);
  const bool killed = GENERATE(false, true);
  const auto last_call = leaving.method<&guest::stay_until>().remote("go");
  REQUIRE(board.await("running 1"));
  if (killed) {
    troupe::kill(leaving);
    CHECK_THROWS_AS(last_call.get(wait_limit), troupe::actor_died_error);
  } else {
    leaving = {};
    board.raise("go");
    CHECK(last_call.get(wait_limit) == 1);
  }
  CHECK(board.await("destroyed"));
  CHECK(staying.method<&guest::id>().remote().get(wait_limit) == 1);
}

TEST_CASE_METHOD(with_signals, "ten thousand shared actors answer from a few workers") {
  std::vector<troupe::ref<int>> ids(10'000);
  std::vector<troupe::ref<int>> pids(ids.size());
  std::vector<handle<guest>> guests(ids.size());
  for (int i = 0; i < std::ssize(ids); ++i) {
    guests[i] = actor<guest>({.shared = true}).remote(board, i);
    ids[i] = guests[i].method<&guest::id>().remote();
    pids[i] = guests[i].method<&guest::pid>().remote();
  }
  CHECK(std::ranges::equal(troupe::get(ids, wait_limit), std::views::iota(0, 10'000)));
  const auto workers = troupe::get(pids, wait_limit);
  CHECK(std::set(workers.begin(), workers.end()).size() == 3);
}

TEST_CASE_METHOD(with_signals, "a pool works round a slow item, and can keep the order") {
  const auto pool = actor<guest>().pool(2, board, 0);
  std::vector<int> squares;
  for (const int each : pool.map_unordered<&guest::square>(std::vector{0, 1, 2, 3})) {
    squares.push_back(each);
    if (each == 9) board.raise("go");
  }
  CHECK(squares == std::vector{1, 4, 9, 0});

  int next = 0;
  for (const int each : pool.map<&guest::square>(std::views::iota(0))) {
    REQUIRE(each == next * next);
    if (++next == 300) break;
  }
  CHECK_THROWS_AS(pool.map<&guest::square>(std::vector{-1}).begin(), troupe::task_error);
}

TEST_CASE_METHOD(with_signals, "options that contradict each other are refused") {
  using troupe::input_error;
  CHECK_THROWS_MATCHES(actor<guest>({.shared = true, .cpus = 1}).remote(board, 0), input_error,
                       says("can reserve nothing"));
  CHECK_THROWS_MATCHES(actor<guest>({.detached = true}).remote(board, 0), input_error, says("needs a name"));
  CHECK_THROWS_MATCHES(actor<guest>({.max_concurrency = 0}).remote(board, 0), input_error,
                       says("max_concurrency"));
  CHECK_THROWS_MATCHES(actor<guest>({.node = "a", .prefer_node = "b"}).remote(board, 0), input_error,
                       says("only one of"));
}
