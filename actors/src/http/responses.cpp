#include "actors/http/responses.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/status.hpp>

#include "core/objects/future_state.hpp"
#include "http/binary_values.hpp"
#include "http/json_input.hpp"
#include "http/json_writer.hpp"

namespace troupe::detail {
namespace {

namespace beast = boost::beast;

http_response checked(http_response given) {
  check_status(given.status);
  std::erase_if(given.headers, [](const auto& each) { return !is_free_header(each.first, each.second); });
  if (std::ranges::none_of(given.headers,
                           [](const auto& each) { return beast::iequals(each.first, "content-type"); }))
    given.headers["Content-Type"] = "text/plain; charset=utf-8";
  if (!may_have_body(given.status)) given.body.clear();
  return given;
}

const std::string& date_now() {
  thread_local std::pair<std::time_t, std::string> latest;
  if (const std::time_t now = std::time(nullptr); now != latest.first)
    latest = {now, fmt::format("{:%a, %d %b %Y %T} GMT", fmt::gmtime(now))};
  return latest.second;
}

}  // namespace

http_response json_response(int status, std::string body) {
  return {status, std::move(body), {{"Content-Type", "application/json"}}};
}

http_response refusal(int status, std::string_view message) {
  http_response made = json_response(status, dumped({{"error", message}}));
  if (status == 503) made.headers["Retry-After"] = "1";
  return made;
}

http_response outage_refusal() {
  return refusal(503, "a deployment has no replica");
}

http_response refusal_for(const std::exception& cause) {
  if (const auto* const wrong = dynamic_cast<const input_mismatch*>(&cause); wrong && !wrong->field.empty())
    return json_response(400, dumped({{"error", wrong->what()}, {"field", wrong->field}}));
  if (dynamic_cast<const input_error*>(&cause)) return refusal(400, cause.what());
  if (dynamic_cast<const overloaded_error*>(&cause)) return refusal(503, "the service is overloaded");
  if (dynamic_cast<const timeout_error*>(&cause)) return refusal(504, "the request took too long");
  return refusal(500, "internal error");
}

http_response response_from(const route_signature& route, std::span<const object> outputs,
                            std::string_view accept) {
  const shape& result = route.shapes[route.result];
  if (result.kind == shape_kind::response)
    return checked(decode<http_response>(content_of(*outputs.front())));
  if (!route.has_several_outputs) {
    if (auto binary = binary_response(route, content_of(*outputs.front()), accept)) return std::move(*binary);
    return json_response(200, dumped(json_of(route.shapes, route.result, content_of(*outputs.front()))));
  }
  nlohmann::ordered_json::array_t all;
  for (const object& each : outputs)
    all.push_back(json_of(route.shapes, result.parts[result.kind == shape_kind::tuple ? all.size() : 0],
                          content_of(*each)));
  return json_response(200, dumped(std::move(all)));
}

std::string event_from(const route_signature& route, const object& item) {
  return "data: " +
         dumped(json_of(route.shapes, route.shapes[route.result].parts.front(), content_of(*item))) + "\n\n";
}

bool may_have_body(int status) {
  return status != 204 && status != 304;
}

void check_status(int status) {
  if (status < 200 || status > 599)
    throw error{fmt::format("a response's status must be from 200 to 599, not {}", status)};
}

bool is_free_header(std::string_view name, std::string_view content) {
  const auto is_token = [](unsigned char c) {
    return std::isalnum(c) ||
           std::string_view{"!#$%&'*+-.^_`|~"}.find(static_cast<char>(c)) != std::string_view::npos;
  };
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; };
  if (name.empty() || !std::ranges::all_of(name, is_token) || std::ranges::any_of(content, is_control))
    throw error{
        fmt::format("the response's header {} has a character that HTTP does not allow", dumped(name))};
  return std::ranges::none_of(
      std::array{"content-length", "transfer-encoding", "connection", "date", "x-request-id"},
      [&](const char* own) { return beast::iequals(name, own); });
}

std::string start_of_head(int status, bool keeps_alive, std::string_view request_id) {
  const auto reason = beast::http::obsolete_reason(static_cast<beast::http::status>(status));
  std::string head;
  head.reserve(512);
  ((head += "HTTP/1.1 ") += fmt::format_int{status}.c_str()) += ' ';
  if (!reason.starts_with('<')) head += std::string_view{reason};
  ((head += "\r\nDate: ") += date_now()) +=
      keeps_alive ? "\r\nConnection: keep-alive\r\n" : "\r\nConnection: close\r\n";
  if (!request_id.empty()) ((head += "X-Request-Id: ") += request_id) += "\r\n";
  return head;
}

void end_head(std::string& head, int status, framing body, std::uint64_t length) {
  if (body == framing::chunks) head += "Transfer-Encoding: chunked\r\n";
  if (body == framing::length && may_have_body(status))
    ((head += "Content-Length: ") += fmt::format_int{length}.c_str()) += "\r\n";
  head += "\r\n";
}

std::string head_of(const http_response& response, framing body, bool keeps_alive,
                    std::string_view request_id) {
  std::string head = start_of_head(response.status, keeps_alive, request_id);
  for (const auto& [name, content] : response.headers) (((head += name) += ": ") += content) += "\r\n";
  end_head(head, response.status, body, response.body.size());
  return head;
}

}  // namespace troupe::detail
