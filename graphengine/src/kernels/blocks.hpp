#pragma once

// On a large graph nearly every read misses the cache. So kernels take ids a block at a time, and go through
// a block once for each level of reading, prefetching the next.

#include <span>

#include "format/bucket.hpp"
#include "troupe/detail/function_ref.hpp"

namespace troupe::graph::internal {

inline constexpr std::size_t block_items = 64;
inline constexpr std::size_t items_per_thread = 8 * block_items;

struct located {
  std::size_t item;
  const bucket* home;      ///< The newest layer that has a row for the id.
  const index_slot* slot;  ///< Null if the id has no row.
};

enum class reads : bool { row, edges };

/// Looks up each id, on several threads if there are more than `items_per_thread`. Each block begins at a
/// multiple of `block_items`.
void for_each_block(const bucket_set& buckets, std::span<const std::int64_t> ids, reads next,
                    detail::function_ref<void(std::span<const located>)> visit);

}  // namespace troupe::graph::internal
