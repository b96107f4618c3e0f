#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "client/fan_out.hpp"
#include "troupe/actor.hpp"
#include "troupe/cluster.hpp"

namespace troupe::graph {
namespace {

using namespace internal;
using std::chrono::milliseconds;

/// As good as for ever, and far from overflowing a clock.
constexpr milliseconds timeout_max = std::chrono::years{10};

std::size_t count_shards(const manifest& stored, int wanted) {
  if (wanted == 0) wanted = stored.shards;
  return std::min(wanted == 0 ? nodes().size() : static_cast<std::size_t>(wanted), stored.buckets.size());
}

/// Time to start the workers, and to check every file on a slow disk.
milliseconds time_to_open(const manifest& stored) {
  constexpr std::uint64_t bytes_per_millisecond = 10'000;
  milliseconds time = std::chrono::seconds{60};
  for (const fingerprint& file : stored.buckets) time += milliseconds{file.size / bytes_per_millisecond};
  return time;
}

}  // namespace

client load(const std::filesystem::path& folder, const load_options& options) {
  if (options.shards < 0) {
    throw input_error{fmt::format("shards must be 0 or more, not {}", options.shards.value())};
  }
  if (options.timeout <= milliseconds::zero()) {
    throw input_error{fmt::format("timeout must be positive, not {} ms", options.timeout.count())};
  }
  const manifest stored = read_manifest(folder);
  catalog graph{.folder = absolute(folder),
                .info = summarize(stored),
                .strata = stored.strata,
                .bucket_count = stored.buckets.size(),
                .shards = {},
                .timeout_ms = std::min(options.timeout, timeout_max).count()};

  std::vector<std::size_t> all(count_shards(stored, options.shards));
  std::iota(all.begin(), all.end(), 0);
  for (const std::size_t number : all) {
    const shard_spec spec{graph.folder, stored.buckets, number, all.size()};
    graph.shards.push_back(actor<shard>({.max_restarts = -1}).remote(spec));
  }
  ask_shards(graph, all, time_to_open(stored), [&](std::size_t number) {
    return graph.shards[number].method<&shard::open>().remote().checked();
  });
  return codec<client>::decode(put(graph).checked());
}

}  // namespace troupe::graph
