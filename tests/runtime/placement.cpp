#include <catch2/catch.hpp>
#include <set>

#include "base/machine/machine.hpp"
#include "scheduling/group_plan.hpp"
#include "scheduling/resource_pool.hpp"
#include "services/scheduling/cluster_view.hpp"
#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/runtime.hpp"

using namespace std::chrono_literals;
using namespace troupe::test;
using troupe::placement;
using troupe::task;
using troupe::this_node;
using troupe::unschedulable_error;
using troupe::detail::resource_set;

namespace {

std::string omp_threads() {
  return std::getenv("OMP_NUM_THREADS");
}

bool hold_until(const signals& board, const std::string& name, const std::string& release) {
  board.raise(name);
  return board.await(release);
}

std::string where_with(const troupe::tensor<float>&) {
  return this_node();
}

int descend(int depth) {
  return depth == 0 ? 0 : 1 + task<descend>({.cpus = 2, .node = this_node()}).remote(depth - 1).get();
}

std::vector<troupe::bundle_size> whole_nodes() {
  return std::vector<troupe::bundle_size>(troupe::nodes().size(), {.cpus = 2});
}

resource_set gpus(double amount) {
  return {0, {{troupe::detail::gpu_resource, amount}}};
}

}  // namespace

TEST_CASE("OMP_NUM_THREADS is the number of CPUs reserved") {
  CHECK(task<omp_threads>().remote().get() == "1");
  CHECK(task<omp_threads>({.cpus = 2}).remote().get() == "2");
  CHECK(task<omp_threads>({.cpus = 0.25}).remote().get() == "1");
}

TEST_CASE_METHOD(with_signals, "fractions of a CPU add up exactly, and memory is counted too") {
  const troupe::node_info node = troupe::nodes().front();
  const bool by_memory = GENERATE(false, true);
  const auto fifth = task<hold_until>(
      {.cpus = by_memory ? 0 : 0.4, .memory_bytes = by_memory ? node.memory_bytes / 5 : 0, .node = node.id});
  std::vector<troupe::ref<bool>> five(5);
  for (int i = 0; i < 5; ++i) five[i] = fifth.remote(board, std::to_string(i), "go");
  for (int i = 0; i < 5; ++i) REQUIRE(board.await(std::to_string(i)));
  const auto sixth = fifth.remote(board, "sixth", "sixth");
  CHECK_THROWS_AS(sixth.get(100ms), troupe::timeout_error);
  board.raise("go");
  CHECK(sixth.get(wait_limit));
  CHECK(troupe::get(five) == std::vector(5, true));
}

TEST_CASE("tasks that each take a whole node nest 50 deep") {
  CHECK(task<descend>({.cpus = 2}).remote(50).get(wait_limit) == 50);
}

TEST_CASE_METHOD(with_signals, "short tasks do not wait behind a long one") {
  const auto pinned = troupe::task_options{.node = this_node()};
  // These teach the caller to send many calls at once.
  std::vector<troupe::ref<std::string>> shorts(1000);
  for (auto& each : shorts) each = task<this_node>(pinned).remote();
  troupe::get(shorts);

  const auto slow = task<hold_until>(pinned).remote(board, "started", "go");
  shorts.resize(100);
  for (auto& each : shorts) each = task<this_node>(pinned).remote();
  CHECK(troupe::get(shorts, wait_limit / 2).size() == 100);
  board.raise("go");
  CHECK(slow.get());
}

TEST_CASE("a task goes to the node that has its large argument") {
  const std::string far = troupe::nodes().back().id;
  const auto large = task<[] { return troupe::tensor<float>::zeros({1'000'000}); }>({.node = far}).remote();
  CHECK(task<where_with>().remote(large).get() == far);
}

TEST_CASE("spread tasks take turns over the nodes, and a preferred node need not exist") {
  std::set<std::string> used;
  for (std::size_t i = 0; i < troupe::nodes().size(); ++i)
    used.insert(task<this_node>({.spread = true}).remote().get());
  CHECK(used.size() == troupe::nodes().size());
  CHECK(task<this_node>({.prefer_node = troupe::nodes().back().id}).remote().get() ==
        troupe::nodes().back().id);
  CHECK(task<this_node>({.prefer_node = "gone"}).remote().get() == this_node());
}

TEST_CASE("what no node could meet is refused with what is lacking, unless it may wait") {
  CHECK_THROWS_MATCHES(task<this_node>({.cpus = 0, .gpus = 64}).remote().get(wait_limit), unschedulable_error,
                       says("it needs 64 GPUs"));
  CHECK_THROWS_MATCHES(task<this_node>({.memory_bytes = 1L << 43}).remote().get(wait_limit),
                       unschedulable_error, says("8 TiB of memory"));
  const auto waiting = task<this_node>({.gpus = 64, .wait_for_nodes = true}).remote();
  CHECK_THROWS_AS(waiting.get(200ms), troupe::timeout_error);
  troupe::cancel(waiting);
}

TEST_CASE("tasks run in their bundles, and nothing else does") {
  const troupe::placement_group group =
      troupe::reserve(whole_nodes(), {placement::strict_spread}).get(wait_limit);
  std::set<std::string> used;
  for (const troupe::bundle_ref& bundle : group) {
    CHECK(task<this_node>({.cpus = 2, .bundle = bundle}).remote().get(wait_limit) == bundle.node);
    used.insert(bundle.node);
  }
  CHECK(used.size() == group.size());
  CHECK_THROWS_AS(task<this_node>().remote().get(200ms), troupe::timeout_error);
}

TEST_CASE("a group that waits holds nothing, and is reserved once there is room for all of it") {
  auto first = troupe::reserve({{.cpus = 1}}).get(wait_limit);
  const auto second = troupe::reserve(whole_nodes());
  CHECK_THROWS_AS(second.get(200ms), troupe::timeout_error);
  for (const auto& node : troupe::nodes())
    CHECK(task<this_node>({.node = node.id}).remote().get(wait_limit) == node.id);
  CHECK_THROWS_MATCHES(task<this_node>({.cpus = 2, .bundle = first[0]}).remote().get(wait_limit),
                       unschedulable_error, says("it needs 2 CPUs, and its bundle has 1 CPU"));
  first.clear();
  CHECK(second.get(wait_limit).size() == troupe::nodes().size());
}

TEST_CASE("a group that could never fit says why, and one that waits can be cancelled") {
  CHECK_THROWS_MATCHES(troupe::reserve({{.cpus = 100}}).get(wait_limit), unschedulable_error,
                       says("it needs 100 CPUs, and the cluster has"));
  CHECK_THROWS_MATCHES(
      troupe::reserve(std::vector<troupe::bundle_size>(4, {.cpus = 0.1}), {placement::strict_spread})
          .get(wait_limit),
      unschedulable_error, says("it needs 4 nodes"));
  const auto waiting = troupe::reserve({{.cpus = 100}}, {.wait_for_nodes = true});
  troupe::cancel(waiting);
  CHECK_THROWS_AS(waiting.get(), troupe::cancelled_error);
}

TEST_CASE("a request that keeps its place meets every other node, whatever else is waiting", "[unit]") {
  using namespace troupe::detail;
  std::vector<member> members(GENERATE(range(2, 14)));
  for (std::uint32_t i = 0; i < members.size(); ++i) members[i] = {.id = node_id{i + 1}, .cpus = 1};
  for (const member& self : members) {
    cluster_view view{self};
    view.update({members});
    std::set<node_id> met{self.id};
    for (node_id last{}; met.size() < members.size();) {
      view.next_to_try({});
      last = view.next_after(last, {}).value();
      REQUIRE(met.insert(last).second);
    }
  }
}

TEST_CASE("a plan backtracks where the first fit would fail", "[unit]") {
  const auto cpus = [](std::vector<double> amounts) {
    std::vector<resource_set> sets(amounts.size());
    std::ranges::transform(amounts, sets.begin(), [](double each) { return resource_set{each, {}}; });
    return sets;
  };
  using plan = std::vector<std::size_t>;
  CHECK(plan_group(cpus({3, 2, 2}), placement::pack, cpus({4, 3})) == plan{1, 0, 0});
  CHECK(plan_group(cpus({1, 1}), placement::spread, cpus({4, 3})) == plan{0, 1});
  CHECK(plan_group(cpus({2, 2}), placement::strict_pack, cpus({3, 4})) == plan{1, 1});
  CHECK_FALSE(plan_group(cpus({2, 2, 2}), placement::spread, cpus({3, 3})));
}

TEST_CASE("fractions of a GPU fill one device before the next, and never span two", "[unit]") {
  auto node = troupe::detail::resource_pool::of_node(gpus(2));
  CHECK(node.take(gpus(0.6)).gpu_units.begin()->first == 0);
  CHECK(node.take(gpus(0.3)).gpu_units.begin()->first == 0);
  CHECK(node.take(gpus(0.6)).gpu_units.begin()->first == 1);
  CHECK(node.has_room_for(gpus(0.4)));
  CHECK_FALSE(node.has_room_for(gpus(0.5)));
}

TEST_CASE_METHOD(with_signals, "GPUs are counted from the devices, within CUDA_VISIBLE_DEVICES", "[unit]") {
  using names = std::vector<std::string>;
  using troupe::detail::gpu_names;
  for (const char* device : {"nvidia0", "nvidia3", "nvidia12", "nvidiactl", "nvidia-uvm", "nvme0"})
    scratch.write(device, "");
  CHECK(gpu_names({}, nullptr, scratch.path()) == names{"0", "1", "2"});
  CHECK(gpu_names({}, "2, GPU-ab,-1,0", scratch.path()) == names{"2", "GPU-ab"});
  CHECK(gpu_names({}, "", scratch.path()).empty());
  CHECK(gpu_names(1, "5,6", scratch.path()) == names{"5"});
  CHECK_THROWS_MATCHES(gpu_names(3, "5,6"), troupe::input_error, says("CUDA_VISIBLE_DEVICES names 2"));
}

TEST_CASE_METHOD(with_signals, "a container's limits are the tightest of its control groups'", "[unit]") {
  std::filesystem::create_directories(scratch / "pod/app");
  std::filesystem::create_directories(scratch / "cpu,cpuacct");
  scratch.write("pod/cpu.max", "150000 100000\n");
  scratch.write("pod/app/cpu.max", "max 100000\n");
  scratch.write("pod/memory.max", "2000\n");
  scratch.write("pod/app/memory.max", "1000\n");
  scratch.write("cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  scratch.write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  using troupe::detail::container_limits;
  const auto version_2 = container_limits::read(scratch.path(), scratch.write("v2", "0::/pod/app\n"));
  CHECK(version_2.cpus == 1.5);
  CHECK(version_2.memory_bytes == 1000U);
  CHECK(container_limits::read(scratch.path(), scratch.write("v1", "4:cpu,cpuacct:/docker/abc\n")).cpus ==
        3.0);
}
