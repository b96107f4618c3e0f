#include "large_job.hpp"

#include <fmt/core.h>

#include <numeric>

#include "cluster.hpp"

namespace troupe::simulation {
namespace {

constexpr std::uint64_t tasks_per_node = 500;
constexpr std::uint64_t branching = 10;

const function_id sum_id = register_function("sum", [](const invocation&) { return value{}; });

/// Adds up a range with one task for each number. Tasks split their ranges and spread the parts, as a
/// program must that is to keep thousands of nodes busy.
class large_job final : public workload {
public:
  explicit large_job(world& time) : world_{time} {}

  double max_cpus() const override { return 0; }
  std::uint64_t tasks() const { return tasks_; }

  script<value> run_call(process& worker, served_call& call) override {
    const auto [first, last] = decode<range>(call.arguments.front());
    ++tasks_;
    co_await worker.sleep(world_.about(10ms));
    co_return pack(first + co_await add_up(worker, &call, {first + 1, last}));
  }

  script<> run_program(process& program, std::uint64_t count) {
    const std::uint64_t sum = co_await add_up(program, nullptr, {0, count});
    require(sum == count * (count - 1) / 2, "the sum is right");
    co_return {};
  }

private:
  using range = std::pair<std::uint64_t, std::uint64_t>;

  static std::vector<object> submit_parts(process& from, served_call* within, range whole) {
    const std::uint64_t size = whole.second - whole.first;
    const std::uint64_t step = size <= tasks_per_node ? 1 : (size + branching - 1) / branching;
    std::vector<object> parts;
    for (std::uint64_t first = whole.first; first < whole.second; first += step) {
      const range part{first, std::min(first + step, whole.second)};
      parts.push_back(from.submit(
          within, {.function = sum_id, .arguments = {{pack(part)}}, .needs = {.spread = step > 1}}));
    }
    return parts;
  }

  static script<std::uint64_t> add_up(process& from, served_call* within, range whole) {
    std::uint64_t sum = 0;
    const std::vector<object> parts = submit_parts(from, within, whole);
    for (const object& each : parts) {
      const value result = co_await from.get(within, each);
      sum += decode<std::uint64_t>(result);
    }
    co_return sum;
  }

  world& world_;
  std::uint64_t tasks_ = 0;
};

}  // namespace

void run_large_job(std::size_t node_count) {
  require(node_count >= 2, "there are 2 nodes or more");
  world time{0, false};
  std::vector<member> members(node_count);
  for (std::uint32_t i = 0; i < node_count; ++i)
    members[i] = {.id = node_id{i + 1}, .head = i == 0, .cpus = 2, .store_bytes = 4096};
  large_job job{time};
  cluster nodes{time, members, job};
  const std::vector<std::uint64_t> before(nodes.traffic().begin(), nodes.traffic().end());

  node& home = *nodes.nodes().at(1);
  const endpoint self{home.id(), endpoint::first_program};
  process& program = home.start_process(self, {self});
  const deadline began = time.now();
  program.run(job.run_program(program, node_count * tasks_per_node));
  while (!program.is_finished()) require(time.step(), "the program finishes");
  const std::chrono::duration<double> taken = time.now() - began;

  std::vector<std::uint64_t> frames(node_count);
  std::ranges::transform(nodes.traffic(), before, frames.begin(), std::minus{});
  fmt::print(
      R"({{"nodes": {}, "tasks": {}, "simulated_seconds": {:.1f}, "messages_per_node": {}, "most_at_a_node": {}, "at_the_head": {}}})"
      "\n",
      node_count, job.tasks(), taken.count(), std::reduce(frames.begin(), frames.end()) / node_count,
      std::ranges::max(frames), frames.front());
}

}  // namespace troupe::simulation
