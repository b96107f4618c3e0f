// Each workload has the sizes, repeats and result checks of its namesake in the peers' scripts.

#include "workloads.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <thread>
#include <vector>

#include "cluster_workloads.hpp"
#include "data_workloads.hpp"
#include "driver.hpp"
#include "floors.hpp"
#include "graph_workloads.hpp"
#include "serve_workloads.hpp"
#include "troupe/troupe.hpp"
#include "workflow_workloads.hpp"

namespace troupe::bench {
namespace {

using integer = std::int64_t;
using byte_array = tensor<std::uint8_t>;
constexpr integer mib = 1 << 20;

void noop() {}

integer add(integer a, integer b) {
  return a + b;
}

integer combine(integer a, integer b, integer kwargs_output) {
  return a + b + kwargs_output;
}

struct model {
  explicit model(integer weight) : weight_{weight} {}

  void noop() const {}
  double last(const byte_array& array) const { return array.values().back(); }
  integer forward(integer x) const { return x + weight_; }
  integer combine(integer a, integer b, integer bias) const { return a + b + bias; }

private:
  integer weight_;
};

template <class T>
void expect(const ref<T>& result, const std::type_identity_t<T>& wanted) {
  if (result.get() != wanted) throw std::runtime_error{"a call gave a wrong result"};
}

byte_array ones(integer size) {
  auto array = byte_array::uninitialized({size});
  std::ranges::fill(array.mutable_values(), 1);
  return array;
}

/// Makes all the calls before it waits for any.
template <class Call>
void burst(integer count, const Call& call) {
  std::vector<ref<void>> results;
  results.reserve(count);
  for (integer i = 0; i < count; ++i) results.push_back(call());
  troupe::get(results);
}

void startup(const meter& m) {
  const auto until_first_result = [] {
    const stopwatch watch;
    const driver process;
    return watch.seconds();
  };
  m.sample(until_first_result, "s");
}

void task_sync(const meter& m) {
  m.loop([] { task<noop>().remote().get(); }, "tasks/s");
}

void task_async(const meter& m) {
  const integer n = m.size(10'000);
  m.rate([&] { burst(n, [] { return task<noop>().remote(); }); }, n, "tasks/s");
}

void actor_sync(const meter& m) {
  const auto target = actor<model>().remote(0);
  m.loop([&] { target.method<&model::noop>().remote().get(); }, "calls/s");
}

void actor_async(const meter& m) {
  const auto target = actor<model>().remote(0);
  const integer n = m.size(10'000);
  m.rate([&] { burst(n, [&] { return target.method<&model::noop>().remote(); }); }, n, "calls/s");
}

void put_get_small(const meter& m) {
  const std::vector<std::uint8_t> payload(100);
  m.loop([&] { expect(put(payload), payload); }, "pairs/s");
}

void put_large(const meter& m) {
  const byte_array array = ones(m.size(256 * mib));
  m.rate([&] { const auto stored = put(array); }, static_cast<double>(array.size()) / 1e9, "GB/s", 15);
}

void pass_large(const meter& m) {
  const auto target = actor<model>().remote(0);
  const byte_array array = ones(m.size(100 * mib));
  m.of("by_value").latency([&] { expect(target.method<&model::last>().remote(array), 1); }, 15);
  const auto stored = put(array);
  m.of("by_ref").latency([&] { expect(target.method<&model::last>().remote(stored), 1); }, 15);
}

void dag_models(const meter& m) {
  auto [x, y, bias] = inputs<integer, integer, integer>();
  const auto m1 = actor<model>().bind(1);
  const auto m2 = actor<model>().bind(2);
  const auto plain = task<combine>().bind(m1.method<&model::forward>().bind(x),
                                          m2.method<&model::forward>().bind(y), named("kwargs_output", bias));
  m.of("plain").loop([&] { expect(plain.execute(1, 2, 3), 9); }, "executions/s");

  const plan compiled = compile(actor<model>().bind(0).method<&model::combine>().bind(
      m1.method<&model::forward>().bind(x), m2.method<&model::forward>().bind(y), bias));
  m.of("compiled").loop([&] { expect(compiled.execute(1, 2, 3), 9); }, "executions/s");
}

void dag_chain(const meter& m) {
  const integer n = m.size(1'000);
  const auto chain = [&] {
    auto last = task<add>().remote(0, 1);
    for (integer i = 1; i < n; ++i) last = task<add>().remote(last, 1);
    expect(last, n);
  };
  m.rate(chain, n, "tasks/s");
}

void dag_fan(const meter& m) {
  const integer n = m.size(10'000);
  const auto tree = [&] {
    std::vector<ref<integer>> level;
    level.reserve(n);
    for (integer i = 0; i < n; ++i) level.push_back(task<add>().remote(i, 0));
    while (level.size() > 1) {
      std::vector<ref<integer>> sums;
      for (std::size_t i = 1; i < level.size(); i += 2)
        sums.push_back(task<add>().remote(level[i - 1], level[i]));
      if (level.size() % 2 == 1) sums.push_back(level.back());
      level = std::move(sums);
    }
    expect(level.front(), n * (n - 1) / 2);
  };
  m.rate(tree, 2 * n - 1, "tasks/s", 3);
}

void idle_memory(const meter& m) {
  const auto after_idling = [] {
    const driver process;
    std::this_thread::sleep_for(std::chrono::seconds{5});
    return process.memory_mib();
  };
  m.sample(after_idling, "MiB", 3);
}

}  // namespace

std::span<const workload> workloads() {
  static constexpr auto all = std::to_array<workload>({
      {"startup", startup, true},
      {"task_sync", task_sync},
      {"task_async", task_async},
      {"actor_sync", actor_sync},
      {"actor_async", actor_async},
      {"put_get_small", put_get_small},
      {"put_large", put_large},
      {"pass_large", pass_large},
      {"dag_models", dag_models},
      {"dag_chain", dag_chain},
      {"dag_fan", dag_fan},
      {"continuation_loop", continuation_loop},
      {"fan_in", fan_in},
      {"cache_hit", cache_hit},
      {"durable_counter", durable_counter},
      {"data_map", data_map},
      {"data_shuffle", data_shuffle},
      {"data_first_batch", data_first_batch},
      {"read_csv", read_csv},
      {"table_group", table_group},
      {"table_join", table_join},
      {"table_rewrite", table_rewrite},
      {"sample_2hop", sample_2hop},
      {"uncached_features", uncached_features},
      {"graph_convert", graph_convert},
      {"graph_inputs", graph_inputs},
      {"serve_handle", serve_handle},
      {"serve_http", serve_http},
      {"idle_memory", idle_memory, true},
      {"many_to_many", many_to_many},
      {"task_length", task_length},
      {"transfer", to_other_nodes},
      {"broadcast", to_other_nodes},
      {"all_reduce", all_reduce},
      {"result_sizes", result_sizes},
      {"epoch", epoch},
      {"socket_round_trip", socket_round_trip, true},
      {"memcpy", plain_copy, true},
      {"tls_round_trip", tls_round_trip, true},
      {"tls_stream", tls_stream, true},
  });
  return all;
}

void run_first_task() {
  task<noop>().remote().get();
  std::cout << "ready" << std::endl;
  std::cin.ignore();
}

}  // namespace troupe::bench
