#pragma once

// On a large graph nearly every read misses the cache. So kernels take ids a block at a time, and go through
// a block once for each level of reading, prefetching the next.

#include <span>

#include "format/bucket.hpp"
#include "troupe/detail/function_ref.hpp"

namespace troupe::graph::internal {

inline constexpr std::size_t block_items = 64;

struct located {
  std::size_t item;
  const bucket* home;
  const index_slot* slot;  ///< Null if the id has no row.
};

enum class reads : bool { row, edges };

/// Calls `visit(first, last)` for ranges that cover `[0, count)`, on several threads if there are many.
void in_parallel(std::size_t count, std::size_t grain,
                 detail::function_ref<void(std::size_t, std::size_t)> visit);

/// As `in_parallel`, with each id looked up.
void for_each_block(const bucket_set& buckets, std::span<const std::int64_t> ids, reads next,
                    detail::function_ref<void(std::span<const located>)> visit);

}  // namespace troupe::graph::internal
