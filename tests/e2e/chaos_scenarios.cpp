// The work that runs while faults strike. See chaos.py.

#include <numeric>

#include "scenario.hpp"
#include "troupe/data.hpp"
#include "troupe/graph.hpp"

using namespace troupe;
using namespace std::chrono_literals;

namespace {

/// More than there are faults in the life of a call.
constexpr int retries = 50;
constexpr std::int64_t ring_size = 30'000;
constexpr int status_wrong = 3;

void require(bool is_right, const char* what) {
  if (is_right) return;
  std::cout << "wrong: " << what << std::endl;
  std::_Exit(status_wrong);
}

std::vector<std::int64_t> ramp(std::int64_t first) {
  std::vector<std::int64_t> numbers(40'000);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

std::int64_t sum(const std::vector<std::int64_t>& numbers) {
  return std::reduce(numbers.begin(), numbers.end());
}

void run_tasks(std::int64_t round) {
  std::vector<ref<std::int64_t>> sums(8);
  for (std::int64_t first = round; auto& each : sums) {
    each = task<sum>({.max_retries = retries, .spread = true})
               .remote(task<ramp>({.max_retries = retries, .spread = true}).remote(first++));
  }
  for (std::int64_t first = round; const auto& each : sums)
    require(each.get() == sum(ramp(first++)), "a sum");
}

/// Says whether its calls came in order. One that is tried again may come twice.
class sequence {
public:
  bool take(std::int64_t number) { return number >= std::exchange(last_, number); }

private:
  std::int64_t last_ = 0;
};

void call_actor(const handle<sequence>& target, std::int64_t round) {
  std::vector<ref<bool>> answers(20);
  for (std::int64_t number = 20 * round; auto& each : answers)
    each = target.method<&sequence::take>({.max_retries = retries}).remote(number++);
  for (const auto& each : answers) require(each.get(), "the order of an actor's calls");
}

data::batch doubled(const data::batch& rows) {
  auto ids = rows.column<std::int64_t>("id");
  for (std::int64_t& each : ids.mutable_values()) each *= 2;
  return {{"id", ids}};
}

void read_pipeline(std::int64_t round) {
  constexpr std::int64_t rows = 200'000;
  const auto pipe = data::range(rows)
                        .repartition(8)
                        .window({.blocks = 4})
                        .repeat(2)
                        .random_shuffle_each_window({.seed = round})
                        .map_batches<doubled>();
  for (const auto& epoch : pipe.iter_epochs()) {
    std::vector<int> seen(rows);
    for (const data::batch& each : epoch.iter_batches({.batch_size = 8192})) {
      for (const std::int64_t id : each.column<std::int64_t>("id")) ++seen.at(id / 2);
    }
    require(std::ranges::count(seen, 1) == rows, "every row once in an epoch");
  }
}

struct adder {
  int add(int number) const { return number + 1; }
};

void call_deployment(const handle<adder>& replicas) {
  for (int number = 0; number < 20; ++number)
    require(replicas.method<&adder::add>({.max_retries = retries}).remote(number).get() == number + 1,
            "a deployment's answer");
}

void query_graph(std::int64_t round) {
  const std::vector<std::int64_t> ids{round % ring_size, 7 * round % ring_size, 1009 * round % ring_size};
  const auto next = graph::find("ring").sample_neighbors(ids, graph::all_types, {.count = 1}).ids;
  for (std::size_t i = 0; i < ids.size(); ++i) require(next[i] == (ids[i] + 1) % ring_size, "a neighbour");
}

/// SECONDS. Prints the number of each round that it has finished.
int work(const arguments& args) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::seconds{std::stoi(args.at(0))};
  const auto ordered =
      actor<sequence>({.name = "ordered", .max_restarts = -1, .prefer_node = nodes().back().id}).remote();
  const auto replicas = deployment<adder>({.replicas = 2}).remote();
  for (std::int64_t round = 1; round == 1 || std::chrono::steady_clock::now() < until; ++round) {
    run_tasks(round);
    call_actor(ordered, round);
    read_pipeline(round);
    call_deployment(replicas);
    query_graph(round);
    std::cout << round << std::endl;
    std::this_thread::sleep_for(100ms);
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv, {{"work", work}});
}
