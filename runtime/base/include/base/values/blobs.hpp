#pragma once

// What encoding needs from the object store. The process's session provides it.

#include "troupe/cluster.hpp"
#include "troupe/detail/value.hpp"

namespace troupe::detail {

/// Has `fill` write `size` bytes straight into the node's store.
object store_blob(std::size_t size, function_ref<void(std::byte*)> fill);

store_usage local_store_usage();

/// The value with its blob's bytes mapped, after fetching them to this node or recomputing them if needed.
value load_blob(const value& stored);

}  // namespace troupe::detail
