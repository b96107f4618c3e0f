#include "kernels/blocks.hpp"

#include <array>

#include "parallel.hpp"

namespace troupe::graph::internal {

void for_each_block(const bucket_set& buckets, std::span<const std::int64_t> ids, reads next,
                    detail::function_ref<void(std::span<const located>)> visit) {
  const std::size_t blocks = (ids.size() + block_items - 1) / block_items;
  in_parallel(blocks, items_per_thread / block_items, [&](std::size_t first_block, std::size_t last_block) {
    const std::size_t last = std::min(last_block * block_items, ids.size());
    std::array<located, block_items> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t first = first_block * block_items; first < last; first += block_items) {
      const std::span block = std::span{room}.first(std::min(block_items, last - first));
      for (std::size_t item = first; located & each : block) {
        each.item = item++;
        each.home = &home_of(ids[each.item], buckets);
        prefetch_row(*each.home, ids[each.item]);
      }
      for (located& each : block) {
        const auto [home, slot] = find_row(*each.home, ids[each.item]);
        each = {each.item, home, slot};
        if (!each.slot || next != reads::edges) continue;
        each.home->runs.prefetch(each.slot->first_run);
        each.home->runs.prefetch(each.slot->first_run + 1);
      }
      visit(block);
    }
  });
}

}  // namespace troupe::graph::internal
