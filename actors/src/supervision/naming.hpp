#pragma once

#include "core/objects/head_calls.hpp"
#include "troupe/detail/actor.hpp"
#include "worker/service_client.hpp"

namespace troupe::detail {

inline constexpr auto fencing_wait_max = 20s;

inline name_holder swap_name(service_client& active, const name_swapped& request) {
  return active.answer_to<name_holder>(active.with_objects(
      [&](object_table& objects) { return swap_name(objects, request, wait_limit::bounded); }));
}

template <class Answer, class Request>
Answer ask_head_registry(service_client& active, const Request& request,
                         wait_limit limit = wait_limit::bounded) {
  return active.answer_to<Answer>(active.with_objects(
      [&](object_table& objects) { return ask_head(objects, port::registry, request, limit); }));
}

/// Returns whether there was a recovery spec to revoke.
inline bool revoke_recovery(service_client& active, const recovery_revoked& request) {
  return ask_head_registry<bool>(active, request);
}

/// Returns once an unreachable endpoint has ended for certain, and with it all that it managed.
inline void await_fencing(service_client& active, endpoint lost) {
  get_value(active.with_objects([&](object_table& objects) {
    return ask_head(objects, port::membership, fencing_awaited{{}, lost}, wait_limit::bounded);
  }));
}

/// A recovered actor's recovery spec stays in force until the next is registered.
object start_actor(actor_spec spec, bool is_recovery);

}  // namespace troupe::detail
