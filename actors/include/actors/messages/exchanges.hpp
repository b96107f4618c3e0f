#pragma once

// An exchange is one request to a replica that speaks ASGI. It is a call, whose result is usually the whole
// response. A response that streams, or a WebSocket, goes as parts between the replica and the ingress while
// the call runs. The replica ends the call only once all its parts have been credited, so no result overtakes
// one.

#include <optional>
#include <tuple>

#include "base/ids.hpp"
#include "troupe/detail/buffer.hpp"

namespace troupe::detail {

using header_list = std::vector<std::pair<buffer, buffer>>;

/// Tuples, since Python reads those much faster than records.
using exchange_request =
    std::tuple<std::uint64_t,  // The ingress's endpoint, packed.
               std::uint64_t,  // Its number for the exchange.
               std::string,    // The scheme, which is `ws` or `wss` for a WebSocket.
               bool,           // Whether it is HTTP/1.0.
               std::string,    // The method.
               std::string,    // The decoded path.
               buffer,         // The path and the query as they were sent.
               header_list, std::array<std::pair<std::string, int>, 2>,  // Client and server.
               buffer>;
/// The status, the headers and the body. None if the response went as parts.
using exchange_response = std::optional<std::tuple<int, header_list, buffer>>;

enum class part_kind : std::uint8_t {
  head,  ///< With the status 101, it accepts a WebSocket.
  body,
  text,
  binary,
  close,   ///< Of a WebSocket, with its code as `number` and its reason as `bytes`.
  credit,  ///< So many more bytes have been taken, where a part counts as `weight_of` it.
};

struct exchange_part {
  std::uint64_t exchange = 0;
  part_kind kind{};
  buffer bytes{};
  bool has_more = false;  ///< The body or the message goes on in the next part.
  std::int64_t number = 0;
  header_list headers{};
};

inline constexpr std::size_t part_bytes_max = 64 << 10;
/// Neither side sends a part while so many bytes have not been credited.
inline constexpr std::int64_t exchange_window_bytes = 512 << 10;

/// Tells a replica that nobody takes its parts any more.
inline exchange_part abandonment_of(std::uint64_t exchange) {
  return {.exchange = exchange, .kind = part_kind::close, .number = 1006};
}

inline std::int64_t weight_of(const exchange_part& part) {
  return static_cast<std::int64_t>(part.bytes.size()) + 256;
}

/// For `call::affinity`, from the name of the model that a call wants.
inline std::uint64_t affinity_of(std::string_view model) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, which every process computes alike.
  for (const unsigned char c : model) hash = (hash ^ c) * 0x100000001b3;
  return model.empty() ? 0 : hash;
}

}  // namespace troupe::detail
