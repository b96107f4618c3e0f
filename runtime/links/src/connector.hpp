#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "base/machine/address.hpp"
#include "node/node.hpp"
#include "protocol/messages/direct.hpp"

namespace troupe::detail {

/// The direct connections that a node has offered, until the other node dials. Thread-safe.
class ticket_table {
public:
  /// `use` gets the socket that shows the ticket first. Returns false if too many offers are open.
  bool add(const direct_ticket& ticket, std::function<void(const descriptor&)> use);
  /// Reads a ticket from a socket that was just accepted, and nothing after it. May block.
  void redeem(const descriptor& socket);

private:
  struct offer {
    deadline expires;
    std::function<void(const descriptor&)> use;
  };

  std::mutex mutex_;
  std::map<direct_ticket, offer> offers_;
};

/// Connects a process of this node to one of another, and hands each its end. The key for their handshake
/// travels over the nodes' link, so processes need no port and no certificate.
class connector final : public service {
public:
  /// Gives where a node takes sockets, or none if this node has no link to it.
  using address_book = std::function<std::optional<address>(node_id)>;

  connector(outbox& out, socket_receiver& processes, ticket_table& tickets, address_book address_of)
      : out_{out}, processes_{processes}, tickets_{tickets}, address_of_{std::move(address_of)} {}

  void receive(const frame& in) override { dispatch<direct_wanted, direct_offered>(*this, in); }
  void on(endpoint from, const direct_wanted& message);
  void on(endpoint from, const direct_offered& message);

private:
  outbox& out_;
  socket_receiver& processes_;
  ticket_table& tickets_;
  address_book address_of_;
  std::map<node_id, deadline> next_dials_;  ///< For the nodes that could not be dialled.
};

}  // namespace troupe::detail
