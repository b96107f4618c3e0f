#include <catch2/catch.hpp>

#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/actors.hpp"

using namespace std::chrono_literals;
using namespace troupe::test;
using Catch::Contains;
using troupe::actor;
using troupe::deadlock_error;
using troupe::handle;
using troupe::task;

namespace {

struct peer {
  int answer() const { return 42; }

  int ask(const handle<peer>& other, const signals& board) const {
    board.count("asking");
    return board.await("asking2") ? other.method<&peer::answer>().remote().get() : -1;
  }

  int ask_through_task(const handle<peer>& other) const {
    return task<[](const handle<peer>& p) { return p.method<&peer::answer>().remote().get(); }>()
        .remote(other)
        .get();
  }

  int ask_self_or_wait(const handle<peer>& self, const signals& board) const {
    const auto slow = task<[](const signals& b) { return b.await("go") ? 1 : -1; }>().remote(board);
    return troupe::wait(std::vector{self.method<&peer::answer>().remote(), slow}).ready.front().get();
  }

  troupe::generator<int> count() const {
    for (int i = 0;; ++i) co_yield i;
  }
};

troupe::task_options with_all_memory() {
  const troupe::node_info node = troupe::nodes().back();
  return {.memory_bytes = node.memory_bytes, .node = node.id};
}

int need_what_i_hold() {
  return task<[] { return 1; }>(with_all_memory()).remote().get();
}

/// The message of the `deadlock_error`, or else the value.
std::string end_of(const troupe::ref<int>& result) {
  try {
    return std::to_string(result.get(wait_limit));
  } catch (const deadlock_error& cycle) {
    return cycle.what();
  }
}

}  // namespace

TEST_CASE_METHOD(with_signals, "of two actors that wait for each other, one gets an error, and both go on") {
  const auto a = actor<peer>().remote();
  const auto b = actor<peer>().remote();
  const auto from_a = a.method<&peer::ask>().remote(b, board);
  const auto from_b = b.method<&peer::ask>().remote(a, board);
  const auto [value, cycle] = std::minmax({end_of(from_a), end_of(from_b)});
  CHECK(value == "42");
  CHECK_THAT(cycle, Contains("deadlock: peer::ask (on worker") &&
                        Contains("waits for peer::answer (queued on worker"));
  CHECK(a.method<&peer::answer>().remote().get(wait_limit) +
            b.method<&peer::answer>().remote().get(wait_limit) ==
        84);
}

TEST_CASE_METHOD(with_signals,
                 "cycles through tasks and resources are found, but no wait that something can free") {
  const auto patient = actor<peer>().remote();
  const auto may_be_freed = patient.method<&peer::ask_self_or_wait>().remote(patient, board);
  const auto through_memory = task<need_what_i_hold>(with_all_memory()).remote();
  const auto self = actor<peer>().remote();
  CHECK_THAT(end_of(self.method<&peer::ask_through_task>().remote(self)),
             Contains("waits for peer::ask_through_task"));
  CHECK_THAT(end_of(through_memory), Contains("need_what_i_hold") && Contains("of memory on node"));

  const auto counting = actor<peer>().remote();
  const auto unread = counting.method<&peer::count>().remote();
  CHECK_THROWS_MATCHES(counting.method<&peer::answer>().remote().get(), deadlock_error,
                       says("waits for the reader of its stream"));

  board.raise("go");
  CHECK(end_of(may_be_freed) == "1");
}
