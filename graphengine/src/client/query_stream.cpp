#include "client/query_stream.hpp"

namespace troupe::graph::internal {
namespace {

/// For fewer items, waking a shard's other threads costs more than it saves.
constexpr std::size_t parallel_items_min = 2048;

}  // namespace

void query_stream::send(const items& asked) {
  const std::size_t local = view_.known.layout.shard_count;
  std::vector<std::vector<std::size_t>> by_place(local + 1);
  std::vector<std::vector<std::size_t>*> of_bucket;
  of_bucket.reserve(view_.buckets.size());
  for (std::uint32_t number = 0; number < view_.buckets.size(); ++number)
    of_bucket.push_back(&by_place[view_.buckets[number] ? local : shard_of(number, local)]);
  const std::size_t count = asked.size();
  const std::span ids = asked.ids.values();
  for (std::size_t item = 0; item < count; ++item)
    of_bucket[ids.empty() ? asked.all_draws()[item].bucket : bucket_of(ids[item], of_bucket.size())]
        ->push_back(item);

  part& added = parts_.emplace_back();
  for (std::size_t shard = 0; shard < local; ++shard) {
    if (by_place[shard].empty()) continue;
    items own = asked.select(by_place[shard]);
    // Only draws of edges depend on positions.
    if (!std::holds_alternative<edge_query>(what_)) own.positions = {};
    const bool is_part = has_many_parts_ || own.size() < parallel_items_min;
    calls_.emplace_back(
        view_, servers_, shard,
        [this, shard, own = std::move(own), is_part](const handle<shard_server>& server) {
          return detail::inside_of(server.method<&shard_server::ask>().remote(shard, own, what_, is_part));
        });
    added.positions.push_back(std::move(by_place[shard]));
  }
  if (by_place[local].empty()) return;
  added.local = asked.select(by_place[local]);
  added.positions.push_back(std::move(by_place[local]));
}

routed_answers query_stream::receive() {
  part oldest = std::move(parts_.front());
  parts_.pop_front();
  routed_answers all{std::vector<answer>(oldest.positions.size()), std::move(oldest.positions)};
  std::span<answer> far{all.answers};
  if (oldest.local.size() > 0) {
    view_.meter.count(oldest.local);
    all.answers.back() = run(view_.buckets, oldest.local, what_);
    far = far.first(far.size() - 1);
  }
  for (answer& each : far) {
    each = detail::decode<answer>(calls_.front().await(calls_));
    calls_.pop_front();
  }
  return all;
}

}  // namespace troupe::graph::internal
