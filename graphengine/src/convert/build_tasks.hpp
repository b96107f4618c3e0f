#pragma once

#include "convert/bucket_builder.hpp"
#include "convert/spill.hpp"

namespace troupe::graph::internal {

/// Has the cluster's workers build all buckets, and writes their files here. `add` gets them in order.
void build_in_tasks(spill& records, const build_rules& rules, std::uint64_t memory_bytes,
                    detail::function_ref<std::filesystem::path(std::size_t)> path_of,
                    detail::function_ref<void(const built_bucket&)> add);

}  // namespace troupe::graph::internal
