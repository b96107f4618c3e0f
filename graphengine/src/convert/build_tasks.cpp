#include "convert/build_tasks.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cmath>
#include <deque>

#include "troupe/cluster.hpp"
#include "troupe/task.hpp"

namespace troupe::graph::internal {

/// Outside the unnamed namespace, since its name labels the tasks.
std::pair<built_bucket, detail::buffer> build_graph_bucket(std::uint32_t number,
                                                           const detail::buffer& records,
                                                           const build_rules& rules) {
  const detail::descriptor file = detail::shared_memory("troupe-bucket", 0);
  const built_bucket built =
      build_bucket(number, records.text(), rules, nullptr, fmt::format("/proc/self/fd/{}", file.get()));
  const auto mapped = std::make_shared<detail::mapping>(file, detail::mapping::access::read);
  return {built, {mapped, mapped->bytes()}};
}

void build_in_tasks(spill& records, const build_rules& rules, std::uint64_t memory_bytes,
                    detail::function_ref<std::filesystem::path(std::size_t)> path_of,
                    detail::function_ref<void(const built_bucket&)> add) {
  double cpus = 0;
  for (const node_info& each : nodes()) cpus += each.cpus;
  // A bucket's records and its file, which wait in this node's store, take about a quarter of its building.
  const std::size_t at_once = std::clamp<std::size_t>(4 * memory_bytes / (records.largest_build_bytes() + 1),
                                                      1, static_cast<std::size_t>(std::ceil(2 * cpus)) + 1);
  const ref<build_rules> shared = put(rules);
  std::deque<ref<std::pair<built_bucket, detail::buffer>>> building;
  for (std::uint32_t next = 0, done = 0; done < records.bucket_count(); ++done, building.pop_front()) {
    for (; next < records.bucket_count() && building.size() < at_once; ++next) {
      const std::string bytes = records.take(next);
      building.push_back(
          task<build_graph_bucket>().remote(next, detail::buffer{nullptr, detail::bytes_of(bytes)}, shared));
    }
    const auto [built, file] = building.front().get();
    write_at(open_path(path_of(done), O_WRONLY | O_CREAT | O_TRUNC), 0, file.span(), path_of(done));
    add(built);
  }
}

}  // namespace troupe::graph::internal
