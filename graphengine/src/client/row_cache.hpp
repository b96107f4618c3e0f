#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/system.hpp"

namespace troupe::graph::internal {

struct row_cache_spec {
  std::string graph;     ///< The version, so no row is ever stale.
  std::string features;  ///< What a row consists of.
  std::size_t row_bytes = 0;
  std::uint64_t wanted_bytes = 0;
  std::uint64_t graph_bytes_max = 0;  ///< For all the graph's caches on this node.
};

/// The most wanted feature rows of a graph, in memory that a node's processes share. A row is admitted only
/// if it has been wanted more often than the one that it would replace. It has no locks, so a process that is
/// killed at worst takes a few slots out of use.
class row_cache {
public:
  static constexpr std::uint32_t absent = UINT32_MAX;

  /// The slot of each of some ids, or `absent`. Their rows stay as they are while this lives.
  class pinned_rows {
  public:
    pinned_rows(row_cache& cache, std::span<const std::int64_t> ids);
    pinned_rows(pinned_rows&&) = delete;
    ~pinned_rows();

    std::vector<std::uint32_t> slots;

  private:
    row_cache& cache_;
  };

  /// Joins the node's cache, or makes it. Null if the node has no room for one.
  static std::shared_ptr<row_cache> open(const row_cache_spec& spec);

  row_cache(detail::descriptor file, std::size_t set_count, std::size_t row_bytes);

  std::span<const std::byte> row(std::uint32_t slot) const {
    return rows_.subspan(slot * row_bytes_, row_bytes_);
  }
  /// `rows` has one for each id.
  void offer(std::span<const std::int64_t> ids, std::span<const std::byte> rows);

private:
  struct set;
  struct header;

  static std::size_t bytes_for(std::size_t set_count, std::size_t row_bytes);
  set& set_of(std::int64_t id) const;
  std::uint8_t& demand_for(std::int64_t id) const;
  void prefetch(std::int64_t id) const;
  std::uint32_t pin(std::int64_t id);
  void admit(std::int64_t id, std::span<const std::byte> row);
  void age(std::size_t lookups);

  detail::descriptor file_;
  detail::mapping memory_;
  std::size_t set_count_;
  std::size_t row_bytes_;
  header* header_;
  set* sets_;
  std::span<std::uint8_t> demand_;  ///< By hash, how often the rows that are not here have been wanted.
  std::span<std::byte> rows_;
};

}  // namespace troupe::graph::internal
