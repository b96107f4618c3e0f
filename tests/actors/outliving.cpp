// What an actor has made outlives it.

#include <catch2/catch.hpp>

#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/actors.hpp"

using namespace troupe::test;
using troupe::ref;
using troupe::task;

namespace {

using numbers = troupe::tensor<int>;

int add_when_told(const signals& board, int a, int b) {
  board.raise("started");
  return board.await("go") ? a + b : -1;
}

std::pair<int, int> attempt_twice(const signals& board) {
  const int attempt = board.count("attempt");
  return board.await("go") ? std::pair{attempt, attempt} : std::pair{-1, -2};
}

struct maker {
  std::tuple<ref<int>, ref<int>> start_split(const signals& board) const {
    return task<attempt_twice>().remote_split(board);
  }
  ref<numbers> put_zeros(int size) const { return troupe::put(numbers::zeros({size})); }

  ref<int> start_chain(const signals& board, int max_retries) const {
    const auto add = task<add_when_told>({.max_retries = max_retries});
    return add.remote(board, add.remote(board, 1, 2), 4);
  }
};

troupe::handle<maker> far_maker() {
  return troupe::actor<maker>({.node = troupe::nodes().back().id}).remote();
}

}  // namespace

TEST_CASE("an object put by an actor is readable after that actor is killed") {
  const int size = GENERATE(10, 1'000'000);
  const auto host = far_maker();
  const ref<numbers> stored = host.method<&maker::put_zeros>().remote(size).get();
  troupe::kill(host);
  CHECK(stored.get(wait_limit) == numbers::zeros({size}));
}

TEST_CASE_METHOD(with_signals,
                 "tasks that an actor left pending are finished for it, if they may be retried") {
  const auto host = far_maker();
  const ref<int> retried = host.method<&maker::start_chain>().remote(board, 1).get();
  const ref<int> not_retried = host.method<&maker::start_chain>().remote(board, 0).get();
  REQUIRE(board.await("started"));
  troupe::kill(host);
  CHECK_THROWS_MATCHES(not_retried.get(wait_limit), troupe::object_lost_error,
                       says("the process that was to compute it"));
  board.raise("go");
  CHECK(retried.get(wait_limit) == 7);
}

TEST_CASE_METHOD(with_signals,
                 "the parts of a split result that an actor left pending come from one attempt") {
  const auto host = far_maker();
  const auto [first, second] = host.method<&maker::start_split>().remote(board).get();
  REQUIRE(board.await("attempt1"));
  troupe::kill(host);
  REQUIRE(board.await("attempt2"));
  board.raise("go");
  CHECK(troupe::get(std::vector{first, second}, wait_limit) == std::vector{2, 2});
}
