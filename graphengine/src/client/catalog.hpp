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
  shard_site site{};  ///< Where the replica first opened its files.
};

/// Describes a loaded graph. It is stored once and a client is only a ref to it, so clients stay small.
struct catalog {
  std::string folder{};
  manifest stored{};
  std::vector<std::vector<replica>> shards{};
  std::int64_t timeout_ms = 0;
  bool is_direct = true;
  std::optional<detail::renewal> troupe_renewal{};  ///< Set for a served graph.
};

}  // namespace troupe::graph::internal
