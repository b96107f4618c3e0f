#include "troupe/asio.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/runtime.hpp"

namespace troupe::test::with_asio {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

template <class T>
T run(asio::awaitable<T> body) {
  asio::io_context context;
  std::future<T> result = asio::co_spawn(context, std::move(body), asio::use_future);
  context.run();
  return result.get();
}

int square(int x) {
  if (x < 0) throw std::domain_error{"negative"};
  return x * x;
}

void nothing() {}

generator<int> count_to(int end) {
  for (int i = 1; i <= end; ++i) co_yield i;
}

/// Negative if the coroutine has left its executor's thread.
asio::awaitable<int> add_up(int squared) {
  const std::thread::id thread = std::this_thread::get_id();
  co_await task<nothing>().remote();
  int sum = co_await task<square>({.max_retries = 1}).remote(squared);
  stream<int> items = task<count_to>().remote(100);
  while (const std::optional<int> item = co_await items) sum += *item;
  co_return thread == std::this_thread::get_id() ? sum : -1;
}

int add_up_in_task() {
  return run(add_up(2));
}

TEST_CASE("an asio::awaitable awaits refs and streams on its own executor") {
  CHECK(run(add_up(3)) == 5059);
  CHECK_THROWS_MATCHES(run(add_up(-1)), task_error, says("negative"));
  std::vector<ref<int>> all(8);
  for (ref<int>& each : all) each = task<add_up_in_task>().remote();
  CHECK(get(all, wait_limit) == std::vector(8, 5054));
}

TEST_CASE("a ref takes any completion token") {
  CHECK(task<square>().remote(4)(asio::use_future).get() == 16);
}

bool await_signal(const signals& board) {
  return board.await("go");
}

asio::awaitable<std::size_t> race_with_timer(ref<bool> slow) {
  using asio::experimental::awaitable_operators::operator||;
  asio::steady_timer timer{co_await asio::this_coro::executor, 1ms};
  co_return (co_await (slow(asio::use_awaitable) || timer.async_wait(asio::use_awaitable))).index();
}

TEST_CASE_METHOD(with_signals, "a wait can be cancelled, or left behind with its context") {
  const ref<bool> slow = task<await_signal>().remote(board);
  CHECK(run(race_with_timer(slow)) == 1);
  {
    asio::io_context left;
    slow(asio::bind_executor(left, [](const std::exception_ptr&, bool) { FAIL("the context is gone"); }));
    CHECK(left.poll() == 0);
  }
  board.raise("go");
  // Callbacks run in order, so the two above have run before this one.
  CHECK(slow.future().get());
}

}  // namespace
}  // namespace troupe::test::with_asio
