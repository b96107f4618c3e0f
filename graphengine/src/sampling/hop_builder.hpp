#pragma once

#include <boost/container_hash/hash.hpp>
#include <unordered_map>

#include "format/numbering.hpp"
#include "kernels/query.hpp"
#include "troupe/graph/results.hpp"

namespace troupe::graph::internal {

/// The nodes of a sample in which each seed has its own.
class disjoint_nodes {
public:
  explicit disjoint_nodes(const integers& seeds) {
    for (std::int64_t seed = 0; const std::int64_t id : seeds) number(seed++, id);
  }

  std::int64_t number(std::int64_t seed, std::int64_t id) {
    const auto [found, is_new] = numbers_.try_emplace({seed, id}, std::ssize(ids));
    if (is_new) {
      ids.push_back(id);
      origins.push_back(seed);
    }
    return found->second;
  }

  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> origins;

private:
  using key = std::pair<std::int64_t, std::int64_t>;
  std::unordered_map<key, std::int64_t, boost::hash<key>> numbers_;
};

/// Collects the edges of one hop, as the answers for its sources come in order.
class hop_builder {
public:
  /// The sources are the nodes from `first_source` on. `disjoint` takes the place of `nodes` unless it is
  /// null.
  hop_builder(std::int64_t first_source, std::size_t edges_max, const edge_query& what, numbering& nodes,
              disjoint_nodes* disjoint);

  void add(const answer& found);
  void finish(subgraph& whole) &&;

private:
  const edge_query& what_;
  numbering& nodes_;
  disjoint_nodes* disjoint_;
  integers sources_;
  integers targets_;
  std::vector<any_tensor> details_;  ///< The answers' columns after the targets.
  std::size_t size_ = 0;
  std::int64_t next_source_;
};

}  // namespace troupe::graph::internal
