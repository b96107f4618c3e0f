#pragma once

// A creation spec is a message together with all that it refers to, as plain bytes: values, the actors and
// deployments of its own job, and how to find those of other jobs. Refs are stored apart from a value's
// bytes, so rebuilding a value only has to give it new refs.

#include "worker/service_client.hpp"

namespace troupe::detail {

/// `job` is the forked job whose actors are to be made again. Returns an empty buffer, and tells the user
/// why, if recovery would be impossible.
buffer make_creation_spec(service_client& active, const value& message, const object& job,
                          const std::string& title);

template <class Message>
buffer make_creation_spec(service_client& active, const Message& message, const object& job,
                          const std::string& title) {
  return make_creation_spec(active, pack(message), job, title);
}

/// Starts all that the stored message refers to, and returns the message.
value apply_creation_spec(service_client& active, const buffer& creation_spec, const std::string& title);

/// For recovery: replaces a pin to a gone or draining node by a preference for this one, and waits for nodes.
void relax_placement(demand& needs);

void recover_detached(std::int64_t number);

}  // namespace troupe::detail
