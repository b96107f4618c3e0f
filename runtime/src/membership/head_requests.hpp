#pragma once

#include <list>

#include "objects/object_table.hpp"

namespace troupe::detail {

/// To the local warden. `body` is a request whose own `reply` names that warden. It may reach a head that
/// has restarted a second time.
struct head_asked {
  object_id reply{};
  port service{};
  message_kind kind{};
  buffer body{};
  bool is_patient = false;  ///< Otherwise it fails with a timeout.
};

struct head_requests_tick {};

/// Unique on the node for as long as the request is open.
inline std::uint64_t ticket_of(const object_id& reply) {
  return std::uint64_t{reply.creator.index} << 32 | static_cast<std::uint32_t>(reply.serial);
}

enum class patience : bool { bounded, endless };

template <class Request>
head_asked for_head(const object_id& reply, port service, Request request, patience waits) {
  request.reply = {reply.at_owner(port::warden), ticket_of(reply)};
  return {reply, service, kind_of<Request>, pack(request).bytes, waits == patience::endless};
}

/// Puts a request to one of the head's services, whichever node is the head by then. Returns the reply.
template <class Request>
object ask_head(object_table& objects, port service, Request request, patience waits) {
  const endpoint warden = objects.out().local(port::warden);
  object reply = objects.expect(warden);
  objects.out().send(warden, for_head(reply->id, service, std::move(request), waits));
  return reply;
}

/// A node's requests to the head. They wait while it is away, and reach the next one in their order.
class head_requests {
public:
  explicit head_requests(outbox& out) : out_{out}, tick_{out, 1s} {}

  /// None while it is away.
  void set_head(node_id head);
  bool empty() const { return open_.empty(); }

  void on(endpoint from, head_asked message);
  void on(endpoint from, const resolved& message);
  void on(endpoint from, const head_requests_tick& message);

private:
  struct request {
    head_asked asked;
    deadline since;
  };

  void send(const head_asked& asked) const;

  outbox& out_;
  node_id head_{};
  std::list<request> open_;
  ticker<head_requests_tick> tick_;
};

}  // namespace troupe::detail
