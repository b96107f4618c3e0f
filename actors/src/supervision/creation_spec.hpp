#pragma once

// A creation spec is a message together with all that it refers to, as plain bytes: values, the actors and
// deployments of its own job, and how to find those of others. Refs lie beside a value's bytes, so building
// one again only has to hand each value new ones.

#include "worker/service_client.hpp"

namespace troupe::detail {

/// `job` is the forked job whose actors are to be made again. Returns nothing, and tells the user why, if the
/// thing could not come back.
buffer make_creation_spec(service_client& active, const value& message, const object& job,
                          const std::string& title);

template <class Message>
buffer make_creation_spec(service_client& active, const Message& message, const object& job,
                          const std::string& title) {
  return make_creation_spec(active, pack(message), job, title);
}

/// Starts all that the message refers to, and returns it.
value apply_creation_spec(service_client& active, const buffer& creation_spec, const std::string& title);

/// For something that comes back: it may run here if it named a node that has gone, and waits for others.
void relax_placement(demand& needs);

void recover_detached(std::int64_t number);

}  // namespace troupe::detail
