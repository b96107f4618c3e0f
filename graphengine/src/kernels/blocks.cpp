#include "kernels/blocks.hpp"

#include <array>
#include <numeric>

#include "parallel.hpp"

namespace troupe::graph::internal {

namespace {

struct placed_id {
  std::int64_t id;
  std::size_t item;
};

/// One bucket's pages fit the processor's table of translations, and those of a whole graph do not.
std::vector<placed_id> ordered_by_bucket(std::span<const std::int64_t> ids, std::size_t bucket_count) {
  std::vector<std::size_t> next(bucket_count);
  for (const std::int64_t id : ids) ++next[bucket_of(id, bucket_count)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
  std::vector<placed_id> order(ids.size());
  for (std::size_t item = 0; const std::int64_t id : ids)
    order[next[bucket_of(id, bucket_count)]++] = {id, item++};
  return order;
}

}  // namespace

void for_each_block(const bucket_set& buckets, std::span<const std::int64_t> ids, reads next,
                    detail::function_ref<void(std::span<const located>)> visit) {
  const bool is_worth_ordering = next == reads::row && ids.size() > 256 * buckets.size();
  const auto order = is_worth_ordering ? ordered_by_bucket(ids, buckets.size()) : std::vector<placed_id>{};
  const auto at = [&](std::size_t place) {
    return order.empty() ? placed_id{ids[place], place} : order[place];
  };
  in_parallel(ids.size(), items_per_thread, [&](std::size_t first, std::size_t last) {
    std::array<located, block_items> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (; first < last; first += block_items) {
      const std::span block = std::span{room}.first(std::min(block_items, last - first));
      for (std::size_t place = first; located & each : block) {
        const auto [id, item] = at(place++);
        each.item = item;
        each.home = buckets[bucket_of(id, buckets.size())].get();
        each.home->prefetch(id);
      }
      for (std::size_t place = first; located & each : block) {
        each.slot = each.home->find(at(place++).id);
        if (!each.slot || next != reads::edges) continue;
        each.home->runs.prefetch(each.slot->first_run);
        each.home->runs.prefetch(each.slot->first_run + 1);
      }
      visit(block);
    }
  });
}

}  // namespace troupe::graph::internal
