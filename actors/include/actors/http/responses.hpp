#pragma once

#include <exception>

#include "troupe/detail/serving.hpp"

namespace troupe::detail {

http_response json_response(int status, std::string body);
/// `{"error": message}`.
http_response refusal(int status, std::string_view message);
http_response outage_refusal();

/// Tells a client only about errors that it can act on. Any other error becomes a plain 500.
http_response refusal_for(const std::exception& cause);

/// Throws the error of a failed output. Also throws for an `http_response` that HTTP does not allow.
http_response response_from(const route_signature& route, std::span<const object> outputs,
                            std::string_view accept);
/// A server-sent event.
std::string event_from(const route_signature& route, const object& item);

enum class framing : std::uint8_t { length, chunks, end_of_connection };

/// Throws for a header that HTTP does not allow. False for one that the server sets itself.
bool is_free_header(std::string_view name, std::string_view content);
void check_status(int status);
bool may_have_body(int status);
/// The status line and the server's own headers, to which more are appended.
std::string start_of_head(int status, bool keeps_alive, std::string_view request_id);
/// Appends the header that frames the body, and the empty line.
void end_head(std::string& head, int status, framing body, std::uint64_t length);

std::string head_of(const http_response& response, framing body, bool keeps_alive,
                    std::string_view request_id = {});

/// Limits the total size of the bodies of requests and responses that one server buffers at a time.
inline constexpr std::int64_t buffered_bytes_max = std::int64_t{1} << 30;

}  // namespace troupe::detail
