#include "shards/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "graphengine/shards/loaded_record.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::graph::internal {

std::vector<std::size_t> replicas_of(const shard_layout& layout, std::size_t shard) {
  std::vector<std::size_t> servers;
  for (std::size_t server = 0; server < layout.servers.size(); ++server) {
    if (std::ranges::count(layout.servers[server], shard) > 0) servers.push_back(server);
  }
  std::ranges::rotate(servers, servers.begin() + static_cast<std::ptrdiff_t>(shard % servers.size()));
  return servers;
}

std::chrono::milliseconds time_to_open(const shard_layout& layout) {
  constexpr std::uint64_t bytes_per_millisecond = 10'000;
  std::uint64_t bytes = 0;
  for (const layer_files& each : layout.layers) {
    for (const fingerprint& file : each.buckets) bytes += file.size;
  }
  return std::chrono::seconds{60} +
         std::chrono::milliseconds{replicas_of(layout, 0).size() * bytes / bytes_per_millisecond};
}

std::string server_name(const shard_layout& layout, std::size_t server) {
  return fmt::format("{}{}{}.{}", layout.name, server_name_mark, layout.instance, server);
}

std::string version_of(const manifest& stored) {
  // Names are only in the manifest.
  std::uint64_t hash = std::hash<std::string>{}(to_string(summarize(stored)));
  for (const layer& each : stored.layers) {
    for (const fingerprint& file : each.files.buckets) hash = detail::mix_bits(hash + file.checksum);
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace troupe::graph::internal
