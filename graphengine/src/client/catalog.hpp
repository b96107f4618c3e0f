#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "format/manifest.hpp"
#include "shards/shard.hpp"
#include "troupe/handle.hpp"

namespace troupe::graph::internal {

/// All that a client knows. It is stored once and a client is a ref to it, so a client's size depends neither
/// on the graph nor on the number of shards.
struct catalog {
  std::string folder;
  summary info;
  std::vector<stratum> strata;
  std::size_t bucket_count;
  std::vector<handle<shard>> shards;
  std::int64_t timeout_ms;
};

}  // namespace troupe::graph::internal
