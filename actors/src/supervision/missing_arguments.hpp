#pragma once

#include <vector>

#include "core/objects/object_table.hpp"
#include "protocol/messages/waits.hpp"
#include "troupe/detail/actor.hpp"

namespace troupe::detail {

inline void add_missing_arguments(const object_table& objects, const actor_spec& spec,
                                  std::vector<wait_point>& points) {
  for (const argument& each : spec.arguments) {
    if (each.awaited && !each.awaited->is_resolved())
      points.push_back({wait_kind::result, objects.source_of(*each.awaited), each.awaited->id});
  }
}

}  // namespace troupe::detail
