#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "troupe/graph/client.hpp"

namespace troupe::graph {

struct load_options {
  /// 0 means the number given to `convert`. Capped at the graph's bucket count, which is at least 64.
  number<int> shards = 0;
  /// After this long, a query throws a `timeout_error` that names the late shard.
  std::chrono::duration<double> timeout{60};
  /// Copies of each shard, on different nodes where there are enough.
  number<int> replicas = 1;
  /// The ids of the nodes to start shards on. Empty means all.
  std::vector<std::string> nodes{};
  /// Lets a process read the files of the shards on its own node, instead of calling the shard actors.
  bool direct = true;
  /// Gives each shard a copy of its files, even if its node can see the folder.
  bool ship = false;
  /// The most that each node keeps of the features that it has fetched from others. 0 turns that off.
  number<std::int64_t> cache_bytes = std::int64_t{1} << 30;
};

/// Serves a folder that `convert` wrote, or one in DeepGNN's binary format, from shard actors. Only this node
/// needs to see it. Returns when all are ready. Throws `input_error` naming a missing or damaged file.
[[nodiscard]] client load(const std::filesystem::path& folder, const load_options& options = {});

/// As `load`, for a graph that outlives this job until `stop`. If the name is in use, its clients switch to
/// this graph once it is ready, and no query fails.
client serve(const std::string& name, const std::filesystem::path& folder, const load_options& options = {});

// These throw `input_error` if no graph of that name is served.
[[nodiscard]] client find(const std::string& name);
void stop(const std::string& name);

}  // namespace troupe::graph
