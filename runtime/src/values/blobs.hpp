#pragma once

// What encoding needs from the object store. The process's session provides it.

#include "troupe/detail/value.hpp"

namespace troupe::detail {

/// Has `fill` write `size` bytes straight into the node's store.
object store_blob(std::size_t size, function_ref<void(std::byte*)> fill);

/// Maps a blob in place, after fetching it to this node if need be.
buffer load_blob(const object& blob, std::uint64_t size);

}  // namespace troupe::detail
