// troupe's side of the benchmarks. Each run measures one workload, on a node of its own or the
// cluster that TROUPE_ADDRESS names.

#include <algorithm>
#include <exception>
#include <iostream>
#include <string_view>

#include "driver.hpp"
#include "troupe/cluster.hpp"
#include "workloads.hpp"

int main(int argc, char** argv) try {
  namespace bench = troupe::bench;
  const std::string_view name = argc > 1 ? argv[1] : "";
  const bool quick = argc > 2 && std::string_view{argv[2]} == "--quick";

  if (name == bench::driver::argument) {
    const auto cluster = troupe::init(argc, argv);
    bench::run_first_task();
    return 0;
  }

  const auto all = bench::workloads();
  const auto chosen = std::ranges::find(all, name, &bench::workload::name);
  if (chosen == all.end() || argc != (quick ? 3 : 2)) {
    std::cerr << "usage: troupe_bench WORKLOAD [--quick]\nworkloads:";
    for (const bench::workload& each : all) std::cerr << ' ' << each.name;
    std::cerr << '\n';
    return 2;
  }

  if (chosen->runs_alone) {
    chosen->run({name, quick});
  } else {
    const auto cluster = troupe::init(argc, argv);
    chosen->run({name, quick});
  }
  return 0;
} catch (const std::exception& failure) {
  std::cerr << "troupe_bench: " << failure.what() << '\n';
  return 1;
}
