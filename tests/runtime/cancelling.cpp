#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>

#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/runtime.hpp"

using namespace std::chrono_literals;
using namespace troupe::test;
using troupe::cancelled_error;
using troupe::ref;
using troupe::task;

namespace {

void run_until_cancelled(const signals& board, const std::string& name) {
  board.raise(name + " started");
  if (eventually(troupe::is_cancelled)) board.raise(name + " stopped");
}

void wait_for_child(const signals& board) {
  try {
    task<run_until_cancelled>({.cpus = 0}).remote(board, "forgotten child");
    task<run_until_cancelled>().remote(board, "child").get();
  } catch (const cancelled_error&) {
    board.raise("parent stopped");
  }
}

void ignore_cancellation(const signals& board) {
  std::filesystem::create_symlink("/proc/" + std::to_string(getpid()), board.folder + "/process");
  for (;;) pause();
}

int throw_at_first(const signals& board, int failures) {
  const int attempt = board.count("attempt");
  if (attempt <= failures) throw std::runtime_error{"attempt " + std::to_string(attempt)};
  return attempt;
}

void mark(const signals& board, bool) {
  board.raise("ran");
}

bool await_go(const signals& board) {
  return board.await("go");
}

}  // namespace

TEST_CASE_METHOD(with_signals,
                 "a task cancelled before it starts never runs, nor do those that wait for it") {
  const auto gate = task<await_go>().remote(board);
  const auto queued = task<mark>().remote(board, gate);
  troupe::cancel(queued);
  CHECK_THROWS_AS(queued.get(), cancelled_error);
  board.raise("go");
  CHECK(gate.get(wait_limit));
  troupe::cancel(gate);
  CHECK(task<await_go>().remote(board).get(wait_limit));
  CHECK(gate.get());
  CHECK_FALSE(board.is_raised("ran"));
}

TEST_CASE_METHOD(with_signals, "cancelling a running task stops its children too") {
  const auto parent = task<wait_for_child>().remote(board);
  REQUIRE(board.await("child started"));
  REQUIRE(board.await("forgotten child started"));
  troupe::cancel(parent);
  CHECK_THROWS_AS(parent.get(), cancelled_error);
  CHECK(board.await("parent stopped"));
  CHECK(board.await("child stopped"));
  CHECK(board.await("forgotten child stopped"));
}

TEST_CASE_METHOD(with_signals, "a task that ignores its cancellation is ended with its worker") {
  const auto stubborn = task<ignore_cancellation>().remote(board);
  REQUIRE(board.await("process"));
  troupe::cancel(stubborn);
  CHECK(eventually([&] { return !board.is_raised("process"); }));
}

TEST_CASE_METHOD(with_signals, "any holder of a ref can cancel its call") {
  const auto running = task<run_until_cancelled>().remote(board, "it");
  REQUIRE(board.await("it started"));
  task<[](const ref<void>& other) { troupe::cancel(other); }>({.node = troupe::nodes().back().id})
      .remote(running);
  CHECK_THROWS_AS(running.get(wait_limit), cancelled_error);
  CHECK(board.await("it stopped"));
}

TEST_CASE_METHOD(with_signals, "a deadline ends a task that is running or still waiting") {
  const auto gate = task<await_go>().remote(board);
  const auto waiting = task<mark>({.deadline = 1ms}).remote(board, gate);
  CHECK_THROWS_MATCHES(waiting.get(), troupe::timeout_error,
                       says("mark did not finish within its deadline of 0.001 s"));
  CHECK_THROWS_AS(task<run_until_cancelled>({.deadline = 0.2s}).remote(board, "it").get(),
                  troupe::timeout_error);
  board.raise("go");
  CHECK(task<await_go>({.deadline = 24h}).remote(board).get());
  CHECK(gate.get());
}

TEST_CASE_METHOD(with_signals, "an exception is retried only by option") {
  CHECK_THROWS_MATCHES(task<throw_at_first>().remote(board, 9).get(), troupe::task_error, says("attempt 1"));
  const auto retrying = task<throw_at_first>({.max_retries = 2, .retry_exceptions = true});
  CHECK_THROWS_MATCHES(retrying.remote(board, 9).get(), troupe::task_error, says("attempt 4"));
  CHECK(retrying.remote(board, 6).get() == 7);
}
