#include "client/fan_out.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe::graph::internal {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

/// Bounds the harm of a query that itself crashes its shard.
constexpr int attempts_max = 3;

std::string name_of(const catalog& graph, std::size_t shard) {
  return fmt::format("shard {} of the graph {}", shard, graph.folder);
}

}  // namespace

std::vector<detail::value> ask_shards(const catalog& graph, const std::vector<std::size_t>& shards,
                                      milliseconds timeout,
                                      detail::function_ref<detail::object(std::size_t)> call) {
  const steady_clock::time_point deadline = steady_clock::now() + timeout;
  std::vector<detail::object> calls(graph.shards.size());
  for (const std::size_t shard : shards) calls[shard] = call(shard);

  const auto await = [&](std::size_t shard) {
    for (int attempt = 1;; ++attempt) {
      try {
        return detail::get_value(calls[shard], std::max(deadline - steady_clock::now(), {}));
      } catch (const actor_died_error& death) {
        if (attempt == attempts_max) {
          throw actor_died_error{fmt::format("{} is lost: {}", name_of(graph, shard), death.what())};
        }
        calls[shard] = call(shard);
      } catch (const timeout_error&) {
        for (const std::size_t each : shards) detail::cancel_call(calls[each]);
        throw timeout_error{
            fmt::format("{} did not answer within {} ms", name_of(graph, shard), timeout.count())};
      }
    }
  };
  std::vector<detail::value> answers(graph.shards.size());
  for (const std::size_t shard : shards) answers[shard] = await(shard);
  return answers;
}

routing::routing(const catalog& graph, std::span<const std::uint32_t> buckets)
    : graph_{graph}, positions_(graph.shards.size()) {
  for (std::size_t i = 0; i < buckets.size(); ++i)
    positions_[shard_of(buckets[i], positions_.size())].push_back(i);
}

routing::routing(const catalog& graph, std::span<const std::int64_t> ids)
    : graph_{graph}, positions_(graph.shards.size()) {
  for (std::size_t i = 0; const std::int64_t id : ids) {
    positions_[shard_of(bucket_of(id, graph.bucket_count), positions_.size())].push_back(i++);
  }
}

std::vector<std::size_t> routing::busy_shards() const {
  std::vector<std::size_t> busy;
  for (std::size_t shard = 0; shard < positions_.size(); ++shard) {
    if (!positions_[shard].empty()) busy.push_back(shard);
  }
  return busy;
}

}  // namespace troupe::graph::internal
