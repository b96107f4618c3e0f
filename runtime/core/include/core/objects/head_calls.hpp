#pragma once

#include "core/objects/object_table.hpp"
#include "protocol/messages/membership.hpp"
#include "protocol/messages/names.hpp"

namespace troupe::detail {

/// Puts a request to one of the head's services, whichever node is the head by then. Returns the reply.
template <class Request>
object ask_head(object_table& objects, port service, Request request, wait_limit waits) {
  const endpoint membership_agent = objects.out().local(port::membership_agent);
  object reply = objects.expect(membership_agent);
  objects.out().send(membership_agent, for_head(reply->id, service, std::move(request), waits));
  return reply;
}

/// Sends the request to the registry that keeps its name, and returns the reply.
inline object swap_name(object_table& objects, name_swapped request, wait_limit waits) {
  if (!request.name.job) return ask_head(objects, port::registry, std::move(request), waits);
  const endpoint manager = service_at(request.name.job.node, port::registry);
  object reply = objects.expect(manager);
  request.reply = reply->id;
  objects.out().send(manager, request);
  return reply;
}

}  // namespace troupe::detail
