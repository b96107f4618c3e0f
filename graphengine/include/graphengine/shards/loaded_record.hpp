#pragma once

#include <string>
#include <vector>

namespace troupe::graph::internal {

inline constexpr const char* loaded_key_prefix = "shards/";

/// A served graph's actors are named with the graph's name, this mark and a number.
inline constexpr const char* served_name_space = "graphs";
inline constexpr char server_name_mark = '#';

inline std::string served_name_in(const std::string& server_name) {
  return server_name.substr(0, server_name.rfind(server_name_mark));
}

/// What a job records of each graph that it loads, for the dashboard.
struct loaded_record {
  int version = 1;
  std::string folder{};
  std::vector<std::vector<std::string>> shards{};  ///< The ids of each shard's replicas.
};

}  // namespace troupe::graph::internal
