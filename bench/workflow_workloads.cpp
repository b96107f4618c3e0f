#include "workflow_workloads.hpp"

#include <numeric>

#include "troupe/troupe.hpp"

namespace troupe::bench {
namespace {

std::int64_t successor(std::int64_t number) {
  return number + 1;
}

continuation<std::int64_t> count_to(std::int64_t number, std::int64_t end) {
  if (number == end) return number;
  return task<count_to>().bind(number + 1, end);
}

std::int64_t sum_of_all(const std::vector<std::int64_t>& numbers) {
  return std::reduce(numbers.begin(), numbers.end());
}

struct counter {
  std::int64_t bump() { return ++count; }
  std::int64_t count = 0;
};

void measure_counter(const meter& one_by_one, const meter& at_once, const handle<counter>& target) {
  std::int64_t expected = 0;
  const auto bump = [&] { return ++expected, target.method<&counter::bump>().remote(); };
  const auto check = [&](const ref<std::int64_t>& last) {
    require(last.get() == expected, "each call counts once");
  };
  one_by_one.loop([&] { check(bump()); }, "calls/s");
  std::vector<ref<std::int64_t>> calls(at_once.size(10'000));
  const auto burst = [&] {
    std::ranges::generate(calls, bump);
    get(calls);
    check(calls.back());
  };
  at_once.rate(burst, static_cast<double>(calls.size()), "calls/s");
}

}  // namespace

void continuation_loop(const meter& m) {
  const std::int64_t turns = m.size(100'000);
  m.rate([&] { require(task<count_to>().remote(0, turns).get() == turns, "the loop ends"); },
         static_cast<double>(turns), "turns/s");
}

void fan_in(const meter& m) {
  for (const auto& [variant, full] : {std::pair{"10000", 10'000}, {"100000", 100'000}}) {
    const std::int64_t leaves = m.size(full);
    const auto sum = [&] {
      std::vector<node<std::int64_t>> terms(leaves);
      for (std::int64_t i = 0; i < leaves; ++i) terms[i] = task<successor>().bind(i);
      require(task<sum_of_all>().bind(terms).execute().get() == leaves * (leaves + 1) / 2,
              "the sum is right");
    };
    m.of(variant).rate(sum, static_cast<double>(leaves), "leaves/s", 3);
  }
}

void cache_hit(const meter& m) {
  m.of("plain").loop([] { require(task<successor>().remote(1).get() == 2, "the result is right"); },
                     "tasks/s");
  m.of("cached").loop(
      [] { require(task<successor>({.cache = "bench"}).remote(1).get() == 2, "the result is right"); },
      "tasks/s");
}

void durable_counter(const meter& m) {
  measure_counter(m.of("plain_sync"), m.of("plain_async"), actor<counter>().remote());
  measure_counter(m.of("sync"), m.of("async"), actor<counter>({.durable = true}).remote());
}

}  // namespace troupe::bench
