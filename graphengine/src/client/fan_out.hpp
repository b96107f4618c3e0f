#pragma once

// Splitting a query over the shards, and waiting for their answers.

#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "client/catalog.hpp"
#include "troupe/detail/function_ref.hpp"

namespace troupe::graph::internal {

/// Starts `call` on each of `shards` at once, and returns their answers by shard number. A call whose shard
/// died is made again. A shard that is lost or late is named in the error.
std::vector<detail::value> ask_shards(const catalog& graph, const std::vector<std::size_t>& shards,
                                      std::chrono::milliseconds timeout,
                                      detail::function_ref<detail::object(std::size_t)> call);

/// Which shard answers for each position of a query. A shard's items keep their order.
class routing {
public:
  routing(const catalog& graph, std::span<const std::uint32_t> buckets);
  routing(const catalog& graph, std::span<const std::int64_t> ids);

  /// The positions that a shard answers for, ascending.
  const std::vector<std::size_t>& positions(std::size_t shard) const { return positions_[shard]; }

  /// The shard's own among `items`, which has one for each position.
  template <class Range>
  auto select(std::size_t shard, const Range& items) const {
    std::vector<item_of<Range>> own;
    own.reserve(positions_[shard].size());
    for (const std::size_t position : positions_[shard]) own.push_back(items[position]);
    return own;
  }

  /// Calls `Method` on each shard that has items, with `request(shard)` and then the `common` arguments.
  /// The other shards' answers are left empty.
  template <auto Method>
  auto ask(const auto& request, const auto&... common) const {
    const std::vector<std::size_t> asked = busy_shards();
    const std::vector<detail::value> encoded =
        ask_shards(graph_, asked, std::chrono::milliseconds{graph_.timeout_ms}, [&](std::size_t shard) {
          return graph_.shards[shard].method<Method>().remote(request(shard), common...).checked();
        });
    std::vector<detail::result_of<Method>> answers(encoded.size());
    for (const std::size_t shard : asked)
      answers[shard] = detail::decode<detail::result_of<Method>>(encoded[shard]);
    return answers;
  }

private:
  std::vector<std::size_t> busy_shards() const;

  const catalog& graph_;
  std::vector<std::vector<std::size_t>> positions_;
};

}  // namespace troupe::graph::internal
