#include "kernels/blocks.hpp"

#include <array>

#include "parallel.hpp"

namespace troupe::graph::internal {

void for_each_block(const bucket_set& buckets, std::span<const std::int64_t> ids, reads next,
                    detail::function_ref<void(std::span<const located>)> visit) {
  in_parallel(ids.size(), items_per_thread, [&](std::size_t first, std::size_t last) {
    std::array<located, block_items> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (; first < last; first += block_items) {
      const std::span block = std::span{room}.first(std::min(block_items, last - first));
      for (std::size_t item = first; located & each : block) {
        each.item = item++;
        each.home = &home_of(ids[each.item], buckets);
        each.home->prefetch(ids[each.item]);
      }
      for (located& each : block) {
        each.slot = each.home->find(ids[each.item]);
        if (!each.slot || next != reads::edges) continue;
        each.home->runs.prefetch(each.slot->first_run);
        each.home->runs.prefetch(each.slot->first_run + 1);
      }
      visit(block);
    }
  });
}

}  // namespace troupe::graph::internal
