#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/manifest.hpp"
#include "shards/shard.hpp"
#include "troupe/detail/renewal.hpp"

namespace troupe::graph::internal {

struct replica {
  handle<shard> actor{};
  shard_site site{};  ///< Where it first opened its files.
};

/// All that a client knows. It is stored once and a client is a ref to it, so a client's size depends neither
/// on the graph nor on the number of shards.
struct catalog {
  std::string folder{};
  manifest stored{};
  std::vector<std::vector<replica>> shards{};
  std::int64_t timeout_ms = 0;
  bool is_direct = true;
  std::optional<detail::renewal> troupe_renewal{};  ///< Of a served graph.
};

}  // namespace troupe::graph::internal
