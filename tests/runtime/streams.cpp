// Calls with several results, and the ways to take a result without blocking.

#include <catch2/catch.hpp>
#include <csignal>
#include <future>

#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/runtime.hpp"

using namespace std::chrono_literals;
using namespace troupe::test;
using troupe::generator;
using troupe::ref;
using troupe::task;

namespace {

generator<int> count_to(int end) {
  for (int i = 0; i < end; ++i) co_yield i;
}

generator<int> count_marking(signals board) {
  const std::shared_ptr<void> on_exit{nullptr, [&](void*) { board.raise("stopped"); }};
  for (int i = 0;; ++i) {
    board.raise(std::to_string(i));
    co_yield i;
  }
}

generator<std::string> throw_after(const std::string& item) {
  co_yield item;
  throw std::length_error{"no more"};
}

/// The first attempt crashes after three items, once told to.
generator<int> crash_once(signals board, int items_when_rerun) {
  const int attempt = board.count("attempt");
  for (int i = 0; i < (attempt == 1 ? 3 : items_when_rerun); ++i) co_yield 100 * attempt + i;
  if (attempt == 1 && board.await("crash")) std::raise(SIGKILL);
}

std::tuple<int, std::string, troupe::tensor<float>> three_things(int n) {
  if (n < 0) throw std::invalid_argument{"negative"};
  return {n, std::to_string(n), troupe::tensor<float>::zeros({n})};
}

int plus(int a, int b) {
  return a + b;
}

generator<int> add_to_each(std::vector<int> numbers, int amount) {
  for (const int each : numbers) co_yield task<plus>().remote(each, amount).get();
}

template <class Items>
std::vector<int> read_all(Items& items) {
  std::vector<int> all;
  for (const int each : items) all.push_back(each);
  return all;
}

}  // namespace

TEST_CASE("a stream gives what its generator would, whatever its buffer") {
  const auto [length, buffer] =
      GENERATE(std::pair{0, 1}, std::pair{16, 16}, std::pair{500, 1}, std::pair{5000, 7});
  auto remote = task<count_to>({.node = troupe::nodes().back().id, .stream_buffer = buffer}).remote(length);
  auto local = count_to(length);
  CHECK(read_all(remote) == read_all(local));
  CHECK_FALSE(remote.next());
}

TEST_CASE("a stream's items can be passed on as refs") {
  auto items = task<count_to>().remote(3);
  auto sum = troupe::put(0);
  while (const auto item = items.next_ref()) sum = task<plus>().remote(sum, *item);
  CHECK(sum.get() == 3);
}

TEST_CASE_METHOD(with_signals, "a generator waits for its reader, and stops when the stream is dropped") {
  {
    auto items = task<count_marking>({.stream_buffer = 4}).remote(board);
    CHECK(items.next() == 0);
    REQUIRE(board.await("4"));
  }
  REQUIRE(board.await("stopped"));
  CHECK_FALSE(board.is_raised("5"));
}

TEST_CASE("a generator's exception comes after the items before it") {
  const std::string large(200'000, 'x');
  auto items = task<throw_after>().remote(large);
  CHECK(items.next() == large);
  CHECK_THROWS_MATCHES(items.next(), troupe::task_error, says("throw_after threw std::length_error"));
}

TEST_CASE_METHOD(with_signals, "a generator that is run again skips the items already delivered") {
  auto items = task<crash_once>().remote(board, 5);
  for (const int expected : {100, 101, 102}) CHECK(items.next(wait_limit) == expected);
  CHECK_THROWS_AS(items.next(1ms), troupe::timeout_error);
  board.raise("crash");
  CHECK(read_all(items) == std::vector{203, 204});
}

TEST_CASE_METHOD(with_signals, "a generator that yields fewer items when run again fails its reader") {
  auto items = task<crash_once>().remote(board, 2);
  for (const int expected : {100, 101, 102}) CHECK(items.next(wait_limit) == expected);
  board.raise("crash");
  CHECK_THROWS_MATCHES(items.next(wait_limit), troupe::object_lost_error,
                       says("only 2 items where it had yielded 3"));
}

TEST_CASE("the parts of a split result go their own ways") {
  const auto [number, text, large] = task<three_things>().remote_split(100'000);
  CHECK(task<plus>().remote(number, 1).get() == 100'001);
  CHECK(text.get() == "100000");
  CHECK(large.get().size() == 100'000);
  CHECK(std::get<1>(task<three_things>().remote(5).get()) == "5");
  CHECK_THROWS_AS(std::get<2>(task<three_things>().remote_split(-1)).get(), troupe::task_error);
}

TEST_CASE("a callback gets its ref once that is ready, and may wait for others") {
  const auto sum = std::make_shared<std::promise<int>>();
  task<plus>().remote(1, 2).on_ready(
      [sum](const ref<int>& done) { sum->set_value(task<plus>().remote(done, 4).get()); });
  CHECK(sum->get_future().get() == 7);
}

TEST_CASE("a generator can yield the results of tasks") {
  auto sums = task<add_to_each>().remote(std::vector{1, 2}, 10);
  CHECK(read_all(sums) == std::vector{11, 12});
}
