#pragma once

#include <string>
#include <vector>

namespace troupe::graph::internal {

inline constexpr const char* loaded_key_prefix = "shards/";

/// What a job records of each graph that it loads, for the dashboard.
struct loaded_record {
  int version = 1;
  std::string folder{};
  std::vector<std::vector<std::string>> shards{};  ///< The ids of each shard's replicas.
};

}  // namespace troupe::graph::internal
