#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <thread>

#include "scale/cases.hpp"
#include "troupe/data.hpp"

namespace troupe::bench {
namespace {

data::batch widened(const data::batch& rows) {
  auto payload = tensor<std::int64_t>::uninitialized({rows.rows(), 125});
  std::ranges::fill(payload.mutable_values(), rows.column<std::int64_t>("id")[0]);
  return {{"payload", payload}};
}

/// The proportional set size of this process and of those that it started.
double tree_megabytes(const std::string& pid = std::to_string(getpid())) {
  double total = 0;
  std::ifstream sizes{"/proc/" + pid + "/smaps_rollup"};
  for (std::string word; sizes >> word && word != "Pss:";) {
  }
  sizes >> total;
  total /= 1000;
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/" + pid + "/task"}) {
    std::ifstream children{thread.path() / "children"};
    for (std::string child; children >> child;) total += tree_megabytes(child);
  }
  return total;
}

}  // namespace

void slow_reader() {
  constexpr std::int64_t blocks = 2500;
  constexpr std::int64_t block_rows = 8000;
  const auto rows = data::range(blocks * block_rows).repartition(blocks).window().map_batches<widened>();
  std::array<double, 10> peaks{};
  std::int64_t block = 0;
  for (const data::batch& each : rows.iter_batches()) {
    const auto payload = each.column<std::int64_t>("payload");
    require(std::ranges::count(payload, block * block_rows) == block_rows * 125, "each block is intact");
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
    double& peak = peaks.at(block * peaks.size() / blocks);
    if (++block % 10 == 0) peak = std::max(peak, tree_megabytes());
  }
  const data::run_stats stats = rows.stats();
  require(stats["widened"].bytes == 20'000'000'000 && block == blocks, "20 GB are read");
  require(store_of(this_node()).ever_spilled_bytes == 0, "nothing is spilled");
  require(stats.bottleneck == "the reader", "the reader is named as the bottleneck");
  const double peak = std::ranges::max(peaks);
  std::cout << peak / peaks.front() << " at " << peak << " MB, in " << stats.seconds << " s\n";
}

}  // namespace troupe::bench
