#include "kernels/blocks.hpp"

#include <tbb/parallel_for.h>

#include <array>

namespace troupe::graph::internal {

void in_parallel(std::size_t count, std::size_t grain,
                 detail::function_ref<void(std::size_t, std::size_t)> visit) {
  if (count <= grain) return visit(0, count);
  tbb::parallel_for(tbb::blocked_range<std::size_t>{0, count, grain},
                    [&](const auto& range) { visit(range.begin(), range.end()); });
}

void for_each_block(const bucket_set& buckets, std::span<const std::int64_t> ids, reads next,
                    detail::function_ref<void(std::span<const located>)> visit) {
  in_parallel(ids.size(), 8 * block_items, [&](std::size_t first, std::size_t last) {
    std::array<located, block_items> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (std::size_t item = first; item < last;) {
      const std::span block = std::span{room}.first(std::min(block_items, last - item));
      for (located& each : block) {
        each.item = item++;
        each.home = buckets[bucket_of(ids[each.item], buckets.size())].get();
        each.home->prefetch(ids[each.item]);
      }
      for (located& each : block) {
        each.slot = each.home->find(ids[each.item]);
        if (each.slot && next == reads::edges) each.home->runs.prefetch(each.slot->first_run);
      }
      visit(block);
    }
  });
}

}  // namespace troupe::graph::internal
