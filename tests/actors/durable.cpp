#include <unistd.h>

#include <csignal>
#include <mutex>

#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/actors.hpp"

namespace troupe::test::durable {
namespace {

struct ledger {
  int add(int amount) { return total += amount; }
  int process() const { return getpid(); }
  int add_and_crash(int amount) { return total += amount, std::raise(SIGKILL); }
  int add_and_throw(int amount) { throw std::runtime_error{std::to_string(total += amount)}; }
  int add_and_crash_once(const signals& board, int amount) {
    return board.count("crash") == 1 ? add_and_crash(amount) : add(amount);
  }
  int await(const signals& board) const { return board.await("go") ? total : -1; }
  std::pair<int, std::string> with_text(std::size_t size) { return {++total, std::string(size, 'x')}; }
  std::size_t pad(std::size_t size) { return ++total, padding.resize(size), size; }
  generator<int> each() const { co_yield total; }

  int total = 0;
  std::string padding{};
};

/// Only a part of it can be encoded.
class guarded {
public:
  explicit guarded(int step) : step_{step} {}
  int advance() { return count_ += step_; }
  int process() const { return getpid(); }
  int save() const { return count_; }
  void restore(int count) { count_ = count; }

private:
  std::mutex mutex_;
  int step_;
  int count_ = 0;
};

template <class Class>
void kill_worker(const handle<Class>& target) {
  ::kill(target.template method<&Class::process>().remote().get(wait_limit), SIGKILL);
}

int add_to(const handle<ledger>& books, int amount) {
  return books.method<&ledger::add>().remote(amount).get(wait_limit);
}

}  // namespace

TEST_CASE("a durable actor's calls take effect once each, in order, however often its worker is killed") {
  const auto books = actor<ledger>({.durable = true}).remote();
  for (int round = 0, expected = 0; round < 5; ++round) {
    const int worker = books.method<&ledger::process>().remote().get(wait_limit);
    std::vector<ref<int>> totals(1500);
    for (ref<int>& each : totals) each = books.method<&ledger::add>().remote(1);
    totals[std::size_t{200} * round].get(wait_limit);
    ::kill(worker, SIGKILL);
    for (const int total : get(totals, wait_limit)) REQUIRE(total == ++expected);
  }
}

TEST_CASE("a class with save and restore is constructed again, and then given its state") {
  const auto counter = actor<guarded>(actor_options_for<guarded>{.durable = true}).remote(5);
  CHECK(counter.method<&guarded::advance>().remote().get(wait_limit) == 5);
  kill_worker(counter);
  CHECK(counter.method<&guarded::advance>().remote().get(wait_limit) == 10);
}

TEST_CASE_METHOD(with_signals,
                 "a call that crashes is run again from the state before it, and one that throws is kept") {
  const auto books = actor<ledger>({.durable = true}).remote(1);
  CHECK(books.method<&ledger::add_and_crash_once>().remote(board, 10).get(wait_limit) == 11);
  CHECK_THROWS_MATCHES(books.method<&ledger::add_and_throw>().remote(100).get(wait_limit), task_error,
                       says("111"));
  kill_worker(books);
  CHECK(add_to(books, 0) == 111);
}

TEST_CASE("a call that always crashes fails alone, and the actor goes on") {
  const auto books = actor<ledger>({.durable = true}).remote();
  const auto before = books.method<&ledger::add>().remote(1);
  const auto crashing = books.method<&ledger::add_and_crash>().remote(10);
  CHECK(add_to(books, 100) == 101);
  CHECK(before.get() == 1);
  CHECK_THROWS_MATCHES(crashing.get(), actor_died_error, says("add_and_crash"));
}

TEST_CASE_METHOD(with_signals, "a reply does not wait for the calls after it") {
  const auto books = actor<ledger>({.durable = true}).remote();
  std::vector<ref<int>> totals(100);
  for (ref<int>& each : totals) each = books.method<&ledger::add>().remote(1);
  const auto blocked = books.method<&ledger::await>().remote(board);
  CHECK(totals.back().get(wait_limit) == 100);
  board.raise("go");
  CHECK(blocked.get(wait_limit) == 100);
}

TEST_CASE("a durable actor's results may be large or split, but not streams") {
  const auto books = actor<ledger>({.durable = true}).remote();
  const auto [count, text] = books.method<&ledger::with_text>().remote_split(3'000'000);
  CHECK(count.get(wait_limit) == 1);
  CHECK(text.get(wait_limit).size() == 3'000'000);
  auto items = books.method<&ledger::each>().remote();
  CHECK_THROWS_MATCHES(items.next(), input_error, says("generator"));
}

TEST_CASE("a call that leaves the state over the limit fails, and is undone") {
  const auto books = actor<ledger>({.durable = true}).remote(7);
  CHECK_THROWS_MATCHES(books.method<&ledger::pad>().remote(270'000'000).get(wait_limit), input_error,
                       says("the limit for a durable actor is"));
  CHECK(add_to(books, 0) == 7);
}

TEST_CASE("options that a durable actor cannot honour are refused") {
  CHECK_THROWS_MATCHES(actor<ledger>({.max_concurrency = 2, .durable = true}).remote(), input_error,
                       says("one at a time"));
  CHECK_THROWS_MATCHES(actor<ledger>(actor_options{.durable = true}).remote(), input_error,
                       says("actor_options_for"));
}

}  // namespace troupe::test::durable
