#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/system.hpp"

namespace troupe::detail {

struct address {
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;

  /// `HOST`, `HOST:PORT` or `[IPV6]:PORT`. Throws `input_error`.
  static address parse(std::string_view text);
  /// Like `parse`, but the port is required.
  static address parse_whole(std::string_view text);

  /// Where others can reach a node that listens here: the machine's name, if this is every interface.
  address as_seen_from_outside() const;
};

std::string to_string(const address& at);

/// Throws an error that names the cause unless something accepts a TCP connection there in time.
descriptor connect_to(const address& at, std::chrono::milliseconds limit);
/// The system picks the port if `at` has 0. Accepting does not block.
descriptor listen_at(const address& at);
/// The address of the socket's local end.
address own_address(const descriptor& socket);

}  // namespace troupe::detail
