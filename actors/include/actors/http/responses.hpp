#pragma once

#include <exception>

#include "troupe/detail/serving.hpp"

namespace troupe::detail {

http_response json_response(int status, std::string body);
/// `{"error": message}`.
http_response refusal(int status, std::string_view message);
http_response outage_refusal();

/// Tells a client only what it can act on. The status is 500 for all else.
http_response refusal_for(const std::exception& cause);

/// Throws the error of an output that has failed, and one for an `http_response` that HTTP does not allow.
http_response response_from(const route_signature& route, std::span<const object> outputs);
/// A server-sent event.
std::string event_from(const route_signature& route, const object& item);

enum class framing : std::uint8_t { length, chunks, end_of_connection };

/// The status line and the headers.
std::string head_of(const http_response& response, framing body, bool keeps_alive,
                    std::string_view request_id = {});

/// Of the bodies of all the requests that one server has at a time.
inline constexpr std::int64_t buffered_bytes_max = std::int64_t{1} << 30;

}  // namespace troupe::detail
