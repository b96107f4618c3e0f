#pragma once

#include <atomic>
#include <memory>

#include "base/ranges.hpp"
#include "client/catalog.hpp"

namespace troupe::graph::internal {

struct local_view {
  query_meter meter;
  bucket_set buckets{};
  std::vector<std::atomic<std::size_t>> first_replicas{};  ///< Per shard, the last replica to answer.
};

/// Sends each item of a query to the place that has its bucket. Thread-safe.
class router {
public:
  /// `id` is the same for all clients of this loaded graph.
  router(catalog known, std::string id);

  const catalog& known() const { return known_; }
  const summary& info() const { return info_; }

  bool is_all_local() const { return is_all_local_; }

  /// A shard that is lost or late is named in the error.
  answer ask(const items& asked, const query& what) const;

  /// A time for each of `count` items, or none. Throws `input_error` for a wrong count or a static graph.
  integers times_for(std::size_t count, const timestamps& given) const;
  items items_for(const node_ids& nodes, const timestamps& given) const {
    return {nodes.values(), times_for(nodes.values().size(), given)};
  }

private:
  const catalog known_;
  const summary info_;
  const std::shared_ptr<local_view> view_;
  const bool is_all_local_;
};

type_filter filter_of(const type_set& types);
std::uint64_t seed_or_fresh(const sampling_seed& given);

using detail::within;

}  // namespace troupe::graph::internal
