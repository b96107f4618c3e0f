#pragma once

// What a caller leaves with its node's runner, so that a result can be computed without it.

#include "core/calls/pending_call.hpp"
#include "core/objects/object_table.hpp"
#include "protocol/messages/runner.hpp"

namespace troupe::detail {

/// None for an object that is not the result of a call with retries left.
std::optional<value> orphan_spec_for(const future_state& pending);

/// Gives a lineage to those of a task's new results that lie in the store, if it has retries left.
void record_lineage(object_table& objects, const pending_call& call, std::span<value> results);

}  // namespace troupe::detail
