#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>

#include "base/ids.hpp"
#include "client/row_cache.hpp"
#include "shards/shard_server.hpp"

namespace troupe::graph::internal {

/// What all clients of one loaded graph share in a process. It keeps nothing in the cluster alive.
struct local_view {
  using clock = std::chrono::steady_clock;

  explicit local_view(catalog given);

  bool is_served() const { return !known.layout.name.empty(); }

  const catalog known;
  const summary info = summarize(known.stored);
  const std::string version = version_of(known.stored);
  const std::vector<stratum> node_strata = strata_of(known.stored, &layer::node_strata);
  const std::vector<stratum> edge_strata = strata_of(known.stored, &layer::edge_strata);
  const query_meter meter{known.layout.folder, "direct"};

  bucket_set buckets;
  bool is_all_local = false;
  std::vector<bool> is_on_this_node;  ///< For each shard.

  struct replica_set {
    std::vector<std::size_t> servers;
    std::atomic<std::size_t> first = 0;  ///< The place of the last one to answer.
  };
  /// For each shard, and last for all servers together.
  std::vector<replica_set> replicas;

  // Of a served graph.
  std::atomic<version_state> last_state = version_state::unknown;
  std::atomic<clock::time_point> leased_until{};
  std::atomic<clock::time_point> kept_at{};

  std::mutex mutex;
  std::vector<detail::object_id> server_ids;
  struct cache_slot {
    std::shared_ptr<row_cache> rows;
    clock::time_point next_try;
  };
  std::map<std::string, cache_slot> caches;
};

/// Each task decodes its client anew, so views are kept to avoid mapping and checking the files again.
std::shared_ptr<local_view> view_named(const std::string& key,
                                       detail::function_ref<std::shared_ptr<local_view>()> make);

}  // namespace troupe::graph::internal
