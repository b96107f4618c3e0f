// The runtime at its limits: `troupe_scale NAME`. Each case checks its results, and prints its figure and a
// remark.

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>
#include <numeric>
#include <set>
#include <thread>

#include "meter.hpp"
#include "scale/cases.hpp"
#include "troupe/dag.hpp"

namespace {

using namespace std::chrono_literals;
using troupe::ref;
using troupe::task;
using namespace troupe::bench;

int identity(int n) {
  return n;
}

int sleep_for(int seconds) {
  std::this_thread::sleep_for(std::chrono::seconds{seconds});
  return seconds;
}

int descend(int depth) {
  return depth == 0 ? 0 : 1 + task<descend>().remote(depth - 1).get();
}

void nested_tasks() {
  const stopwatch watch;
  require(task<descend>().remote(50).get() == 50, "every level counts");
  std::cout << watch.seconds() << '\n';
}

std::pair<int, std::set<int>> fibonacci(int n) {
  if (n < 2) return {n, {getpid()}};
  auto parts = troupe::get(std::vector{task<fibonacci>().remote(n - 1), task<fibonacci>().remote(n - 2)});
  parts[0].second.merge(parts[1].second);
  parts[0].second.insert(getpid());
  return {parts[0].first + parts[1].first, parts[0].second};
}

void recursion_workers() {
  const stopwatch watch;
  const auto [number, workers] = task<fibonacci>().remote(20).get();
  require(number == 6765, "fib(20) is 6765");
  std::cout << workers.size() << " in " << watch.seconds() << " s\n";
}

void short_behind_long() {
  const auto slow = task<sleep_for>().remote(10);
  const stopwatch watch;
  std::vector<ref<int>> shorts(100);
  for (auto& each : shorts) each = task<identity>().remote(1);
  troupe::get(shorts);
  std::cout << watch.seconds() << '\n';
  troupe::cancel(slow);
}

struct peer {
  explicit peer(int number) : number{number} {}
  int answer() const { return number; }
  int ask(const troupe::handle<peer>& other) const {
    std::this_thread::sleep_for(100ms);
    return other.method<&peer::answer>().remote().get();
  }

  int number;
};

void deadlock() {
  const auto a = troupe::actor<peer>().remote(1);
  const auto b = troupe::actor<peer>().remote(2);
  const auto sum = [&] {
    return a.method<&peer::answer>().remote().get() + b.method<&peer::answer>().remote().get();
  };
  require(sum() == 3, "both have started");
  const stopwatch watch;
  try {
    troupe::get(std::vector{a.method<&peer::ask>().remote(b), b.method<&peer::ask>().remote(a)});
  } catch (const troupe::deadlock_error&) {
    std::cout << watch.seconds() << '\n';
    return require(sum() == 3, "both serve the next call");
  }
  require(false, "one of the waits throws");
}

double resident_bytes() {
  double pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages * static_cast<double>(getpagesize());
}

void queued_tasks() {
  constexpr int count = 1'000'000;
  // No task can start while the group has all the CPUs. The private node is part of this process.
  auto group = troupe::reserve({{.cpus = troupe::nodes().front().cpus}}).get();
  const double before = resident_bytes();
  std::vector<ref<int>> results(count);
  for (int i = 0; i < count; ++i) results[i] = task<identity>().remote(i);
  const double each = (resident_bytes() - before) / count;
  const stopwatch watch;
  group.clear();
  require(std::ranges::equal(troupe::get(results), std::views::iota(0, count)),
          "every task gives its number");
  std::cout << each << " all finished in " << watch.seconds() << " s\n";
}

/// Calls a second, 10,000 at once.
void print_rate(int bursts, const std::function<ref<int>()>& call) {
  constexpr int count = 10'000;
  call().get();
  const stopwatch watch;
  for (int burst = 0; burst < bursts; ++burst) {
    std::vector<ref<int>> results(count);
    std::ranges::generate(results, call);
    require(std::ranges::count(troupe::get(results), 1) == count, "every call gives its number");
  }
  std::cout << bursts * count / watch.seconds() << '\n';
}

void million_tasks() {
  print_rate(100, [] { return task<identity>().remote(1); });
}

void million_methods() {
  const auto target = troupe::actor<peer>().remote(1);
  print_rate(100, [&] { return target.method<&peer::answer>().remote(); });
}

void shared_actors() {
  constexpr int count = 100'000;
  const stopwatch watch;
  std::vector<troupe::handle<peer>> actors(count);
  for (int i = 0; i < count; ++i) actors[i] = troupe::actor<peer>({.shared = true}).remote(i);
  std::vector<ref<int>> answers(count);
  for (int i = 0; i < count; ++i) answers[i] = actors[i].method<&peer::answer>().remote();
  require(std::ranges::equal(troupe::get(answers), std::views::iota(0, count)),
          "every actor gives its number");
  std::cout << watch.seconds() << '\n';
}

using words = troupe::tensor<std::uint64_t>;

bool counts_up(const words& given) {
  return std::ranges::equal(given, std::views::iota(std::size_t{0}, given.size()));
}

void large_transfer() {
  const std::vector<troupe::node_info> both = troupe::nodes();
  const std::string far = both.at(both.front().id == troupe::this_node() ? 1 : 0).id;
  const ref<words> stored = [] {
    auto large = words::uninitialized({(std::int64_t{5} << 30) / 8});
    std::iota(large.mutable_values().begin(), large.mutable_values().end(), 0);
    return troupe::put(large);
  }();
  const auto neighbour = troupe::actor<peer>({.node = far}).remote(1);
  neighbour.method<&peer::answer>().remote().get();

  const stopwatch watch;
  const auto intact = task<counts_up>({.node = far}).remote(stored);
  std::vector<double> latencies;
  while (troupe::wait(std::vector{intact}, 1, 2ms).ready.empty()) {
    const stopwatch call;
    neighbour.method<&peer::answer>().remote().get();
    latencies.push_back(call.seconds() * 1e3);
  }
  require(intact.get(), "the tensor is intact");
  std::ranges::sort(latencies);
  std::cout << latencies[latencies.size() * 99 / 100] << " of " << latencies.size() << " calls in "
            << watch.seconds() << " s\n";
}

int successor(int n) {
  return n + 1;
}

/// From binding to destruction, with and without fusing.
double seconds_for_chain(int length) {
  const auto picture =
      std::filesystem::temp_directory_path() / ("troupe-chain-" + std::to_string(getpid()) + ".svg");
  const stopwatch clock;
  {
    auto [last] = troupe::inputs<int>();
    for (int link = 0; link < length; ++link) last = task<successor>().bind(last);
    for (const auto& disabled : {std::vector<std::string>{}, {"fuse"}}) {
      const troupe::plan plan = troupe::optimize(last, {.disable = disabled});
      require(plan.execute(0).get() == length, "every link runs once");
      troupe::save_drawing(plan, picture, {.stage = "executed"});
      require(!troupe::to_dot(plan, {.expand = true}).empty(), "the whole graph is written");
    }
  }
  std::filesystem::remove(picture);
  return clock.seconds();
}

void long_chain() {
  seconds_for_chain(10);
  const double quarter = seconds_for_chain(25'000);
  const double whole = seconds_for_chain(100'000);
  std::cout << whole / quarter << " in " << whole << " s\n";
}

/// Leaves a worker and an actor on every node, and waits.
void idle() {
  std::vector<troupe::handle<peer>> actors;
  for (const troupe::node_info& node : troupe::nodes()) {
    task<identity>({.node = node.id}).remote(1).get();
    actors.emplace_back(troupe::actor<peer>({.node = node.id}).remote(1))
        .method<&peer::answer>()
        .remote()
        .get();
  }
  std::cout << "idle" << std::endl;
  pause();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string name = argc >= 2 ? argv[1] : "";
  const auto cluster = troupe::init(argc, argv,
                                    {.cpus = name == "nested_tasks" ? 1 : 2,
                                     .store_bytes = name == "slow_reader"   ? 256'000'000
                                                    : name == "joined_rows" ? 64'000'000
                                                                            : 0});
  if (argc == 3) {
    grow(name, std::stol(argv[2]));
    return 0;
  }
  const std::map<std::string, void (*)()> cases{{"nested_tasks", nested_tasks},
                                                {"recursion_workers", recursion_workers},
                                                {"short_behind_long", short_behind_long},
                                                {"deadlock", deadlock},
                                                {"queued_tasks", queued_tasks},
                                                {"recorded_tasks", million_tasks},
                                                {"recorded_methods", million_methods},
                                                {"watched_tasks", million_tasks},
                                                {"shared_actors", shared_actors},
                                                {"large_transfer", large_transfer},
                                                {"many_connections", many_connections},
                                                {"long_chain", long_chain},
                                                {"slow_reader", slow_reader},
                                                {"fan_in", fan_in},
                                                {"rounds_of_three", rounds_of_three},
                                                {"divide_and_join", divide_and_join},
                                                {"overload", overload},
                                                {"slow_clients", slow_clients},
                                                {"batching", batching},
                                                {"huge_graph", huge_graph},
                                                {"shared_graph", shared_graph},
                                                {"idle", idle}};
  if (!cases.contains(name)) throw std::invalid_argument{"no such case: '" + name + "'"};
  cases.at(name)();
  return 0;
} catch (const std::exception& failure) {
  std::cerr << "troupe_scale: " << failure.what() << '\n';
  return 1;
}
