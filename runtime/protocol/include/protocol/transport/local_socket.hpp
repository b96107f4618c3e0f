#pragma once

// Unix sockets in the abstract namespace. They have no file, so a killed process leaves nothing behind and no
// home folder is too long for them. Both ends check that the other belongs to the same user.

#include <sys/types.h>

#include <array>
#include <deque>
#include <optional>
#include <string>

#include "base/ids.hpp"
#include "base/system.hpp"

namespace troupe::detail {

/// The name that a worker listens on. A node listens on that of its router.
std::string socket_name(endpoint at);

descriptor listen_locally(const std::string& name);
/// None if nobody of this user listens there.
descriptor connect_locally(const std::string& name);
/// None if nobody of this user is waiting.
descriptor accept_locally(const descriptor& listener);

/// The first bytes in each direction. The layout never changes, so any two versions can detect a mismatch.
struct greeting {
  std::uint32_t version = 0;
  /// From the connecting side: its own endpoint, or none for a new program. From a node: the endpoint that it
  /// assigns to that side, or none if the node has too few descriptors for another program.
  endpoint who{};
};

/// The connecting side passes the channel's shared memory as `memory`, and a node passes the store's.
bool send_greeting(const descriptor& socket, const greeting& words, const descriptor& memory);
/// None if the other side has hung up, or said nothing within `wait_ms`.
std::optional<greeting> receive_greeting(const descriptor& socket, descriptor& memory, int wait_ms);

/// One that the receiver had no room for is empty.
using descriptor_pair = std::array<descriptor, 2>;

// After the greeting, a byte of 0 only wakes the other side, and a byte of 1 brings a pair of descriptors.
bool pass_descriptors(const descriptor& socket, const descriptor& first, const descriptor& second);
/// Returns what `recv` would.
ssize_t receive_wakeups(const descriptor& socket, std::deque<descriptor_pair>& passed);

}  // namespace troupe::detail
