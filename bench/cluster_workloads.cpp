// These have the sizes and the checks of their namesakes in contenders/on_either.py and reducing.py.

#include "cluster_workloads.hpp"

#include <algorithm>
#include <ctime>
#include <numeric>
#include <ranges>

#include "troupe/actors.hpp"

namespace troupe::bench {
namespace {

using integer = std::int64_t;
using byte_array = tensor<std::uint8_t>;

constexpr integer caller_count = 8;

integer sum_of(const std::vector<ref<integer>>& results) {
  const std::vector<integer> numbers = troupe::get(results);
  return std::reduce(numbers.begin(), numbers.end());
}

/// Differs between neighbouring pages, and from what an earlier round has left there.
std::uint8_t byte_at(integer place, integer round) {
  return static_cast<std::uint8_t>(place / 4096 % 251 + round);
}

struct peer {
  using others = std::vector<handle<peer>>;

  integer one() const { return 1; }
  integer size_of(const byte_array& array) const { return std::ssize(array); }
  integer holds_round(const byte_array& array, integer round) const {
    return std::ranges::equal(array, std::views::iota(integer{0}, std::ssize(array)), {}, {},
                              [&](integer place) { return byte_at(place, round); });
  }

  integer call_in_turn(const others& callees, integer calls) const {
    integer sum = 0;
    for (integer i = 0; i < calls; ++i)
      sum += callees[i % callees.size()].method<&peer::one>().remote().get();
    return sum;
  }

  integer call_at_once(const others& callees, integer calls) const {
    std::vector<ref<integer>> results(calls);
    for (integer i = 0; i < calls; ++i)
      results[i] = callees[i % callees.size()].method<&peer::one>().remote();
    return sum_of(results);
  }
};

class source {
public:
  explicit source(integer size) : array_{byte_array::zeros({size})} {}

  byte_array numbered(std::uint8_t number) {
    array_.mutable_values().back() = number;
    return array_;
  }

private:
  byte_array array_;
};

struct reducer {
  /// The seconds of each repeat, from one barrier to the next. Filling and checking are not timed.
  std::vector<double> run(const actor_group& group, integer count, integer repeats) const {
    auto numbers = tensor<float>::uninitialized({count});
    std::vector<double> seconds;
    for (integer round = 0; round < repeats; ++round) {
      const auto at = [&](integer place) { return static_cast<float>(place % 1021 + round); };
      const auto places = std::views::iota(integer{0}, count);
      std::ranges::transform(places, numbers.mutable_values().begin(),
                             [&](integer place) { return at(place) * static_cast<float>(group.rank() + 1); });
      group.barrier();
      const stopwatch watch;
      numbers = group.all_reduce(std::move(numbers));
      group.barrier();
      seconds.push_back(watch.seconds());
      const integer factor = group.size() * (group.size() + 1) / 2;
      require(std::ranges::equal(numbers, places, {}, {},
                                 [&](integer place) { return at(place) * static_cast<float>(factor); }),
              "every sum is right");
      group.barrier();
    }
    return seconds;
  }
};

template <auto Method, class... Arguments>
integer sum_over(const peer::others& actors, const Arguments&... arguments) {
  std::vector<ref<integer>> results;
  results.reserve(actors.size());
  for (const handle<peer>& each : actors) results.push_back(each.method<Method>().remote(arguments...));
  return sum_of(results);
}

template <auto Method>
void measure_calls(const meter& m, const peer::others& callers, const peer::others& callees, integer calls) {
  const integer all = caller_count * calls;
  m.rate([&] { require(sum_over<Method>(callers, callees, calls) == all, "every call answers"); }, all,
         "calls/s");
}

std::chrono::nanoseconds time_on_a_core() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

/// The time that it spends waiting for a core does not count.
integer work(integer microseconds) {
  const auto end = time_on_a_core() + std::chrono::microseconds{microseconds};
  while (time_on_a_core() < end) {
  }
  return microseconds;
}

}  // namespace

void many_to_many(const meter& m) {
  peer::others callers(caller_count);
  peer::others callees(caller_count);
  for (peer::others* side : {&callers, &callees})
    std::ranges::generate(*side, [] { return actor<peer>().remote(); });
  measure_calls<&peer::call_in_turn>(m.of("sync"), callers, callees, m.size(1000));
  measure_calls<&peer::call_at_once>(m.of("async"), callers, callees, m.size(2500));
}

void task_length(const meter& m) {
  const double cpus = nodes().front().cpus;
  for (const integer microseconds : {1, 10, 50, 100, 1000, 10'000}) {
    const integer count = m.size(std::min<integer>(10'000, 1'000'000 / microseconds));
    const auto run = [&] {
      std::vector<ref<integer>> results(count);
      std::ranges::generate(results, [&] { return task<work>().remote(microseconds); });
      require(sum_of(results) == count * microseconds, "every task runs");
    };
    const double ideal_seconds = static_cast<double>(count * microseconds) / 1e6 / cpus;
    m.of(std::to_string(microseconds) + "us").rate(run, 100 * ideal_seconds, "%", 3);
  }
}

void result_sizes(const meter& m) {
  constexpr integer at_once = 16;
  for (const integer kib : {128, 512, 1024, 4096, 16'384}) {
    const auto far = actor<source>().remote(kib << 10);
    const integer rounds = std::max<integer>(m.size((512 << 10) / kib / at_once), 1);
    const auto run = [&] {
      for (integer round = 0; round < rounds; ++round) {
        std::vector<ref<byte_array>> results(at_once);
        for (std::uint8_t number = 0; auto& each : results)
          each = far.method<&source::numbered>().remote(number++);
        for (std::uint8_t number = 0; const byte_array& each : troupe::get(results))
          require(each.values().back() == number++, "a result is its own call's");
      }
    };
    m.of(std::to_string(kib) + "KiB")
        .rate(run, static_cast<double>(rounds * at_once * kib * 1024) / 1e9, "GB/s", 3);
  }
}

void all_reduce(const meter& m) {
  std::vector<node_info> hosts = nodes();
  std::erase_if(hosts, [](const node_info& each) { return each.cpus == 0; });
  std::vector<handle<reducer>> members(4);
  for (std::size_t rank = 0; auto& each : members)
    each = actor<reducer>({.node = hosts[rank++ % hosts.size()].id}).remote();
  const auto calls = actor_pool{members}.call_all<&reducer::run>(m.size(16 << 20), 2 + m.repeats(15));
  std::vector<double> milliseconds = troupe::get(calls).front();
  milliseconds.erase(milliseconds.begin(), milliseconds.begin() + 2);
  for (double& each : milliseconds) each *= 1e3;
  m.report(milliseconds, "ms");
}

void to_other_nodes(const meter& m) {
  peer::others readers;
  for (const node_info& each : nodes()) {
    if (each.id != this_node()) readers.push_back(actor<peer>({.node = each.id}).remote());
  }
  require(!readers.empty(), "there are other nodes");
  auto array = byte_array::uninitialized({m.size(integer{1} << 30)});
  integer round = 0;

  const auto transfer = [&] {
    ++round;
    const std::span bytes = array.mutable_values();
    for (integer place = 0; place < std::ssize(bytes); place += 4096)
      std::fill_n(&bytes[place], std::min<integer>(4096, std::ssize(bytes) - place), byte_at(place, round));
    const ref<byte_array> stored = put(array);
    const stopwatch watch;
    sum_over<&peer::size_of>(readers, stored);
    const double seconds = watch.seconds();
    require(sum_over<&peer::holds_round>(readers, stored, round) == std::ssize(readers),
            "the array is whole");
    return seconds;
  };
  transfer();
  std::vector<double> seconds(m.repeats(3));
  std::ranges::generate(seconds, transfer);
  std::vector<double> rates = seconds;
  for (double& each : rates) each = static_cast<double>(readers.size() * array.size()) / 1e9 / each;
  m.report(rates, "GB/s", seconds);
}

}  // namespace troupe::bench
