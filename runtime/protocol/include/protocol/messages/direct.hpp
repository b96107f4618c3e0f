#pragma once

// How two processes on different nodes get a connection of their own, and how they leave it again.

#include <array>

#include "base/ids.hpp"
#include "troupe/detail/buffer.hpp"

namespace troupe::detail {

/// The pre-shared key of one TLS connection.
using direct_key = std::array<std::uint8_t, 32>;
/// Tells a node which process a new socket is for. Its first byte is 0, unlike that of a TLS handshake.
using direct_ticket = std::array<std::uint8_t, 16>;

/// From a process to its node's connector. A request that cannot be met gets no answer.
struct direct_wanted {
  endpoint peer{};
};

/// From a node to its process, after the descriptors of the socket and of the process's send log.
struct direct_granted {
  std::uint64_t id = 0;
  endpoint peer{};
  direct_key key{};
  bool is_client = false;
};

/// From the asker's connector to the peer's, which is to dial and show the ticket.
struct direct_offered {
  endpoint to{};
  direct_granted terms{};
  direct_ticket ticket{};
};

/// To the peer, through the nodes: the sender's later frames take the connection.
struct direct_started {
  std::uint64_t id = 0;
};

/// From a process to its router: it has stopped writing to the connection.
struct direct_ended {
  std::uint64_t id = 0;
};

/// To the peer, through the nodes, once the sender has ended the connection or died.
struct direct_closed {
  std::uint64_t id = 0;
  std::uint64_t offset = 0;  ///< Of `frames`, among all the bytes of frames sent on the connection.
  buffer frames{};           ///< Those that the peer has not acknowledged.
};

/// On the connection. Its body is no value, but a count of the bytes of frames received.
struct direct_acknowledged {};

}  // namespace troupe::detail
