// Requests to a replica that speaks ASGI.

#include <fmt/core.h>

#include <boost/beast/core/string.hpp>
#include <charconv>

#include "ingress/routed_request.hpp"

namespace troupe::detail {
namespace {

constexpr int switching_protocols = 101;

buffer borrowed(std::string_view text) {
  return {nullptr, bytes_of(text)};
}

std::string_view header_of(const http_request& request, const std::string& name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::string_view{} : found->second;
}

bool wants_websocket(const http_request& request) {
  return request.method == "GET" && boost::beast::iequals(header_of(request, "upgrade"), "websocket");
}

value encode_request(routed_request& request) {
  const request_parser& parser = request.current.parser;
  header_list headers;
  headers.reserve(parser.request.headers.size() + parser.repeated.size());
  for (const auto& [name, content] : parser.request.headers) {
    if (!parser.repeated.contains(name)) headers.emplace_back(borrowed(name), borrowed(content));
  }
  for (const auto& [name, content] : parser.repeated) headers.emplace_back(borrowed(name), borrowed(content));
  client_socket& socket = request.client.socket();
  std::string scheme = wants_websocket(parser.request) ? "ws" : "http";
  if (socket.is_secure()) scheme += 's';
  return encode(exchange_request{request.shared.process->self().packed(), request.current.number,
                                 std::move(scheme), parser.is_http_1_0, parser.request.method,
                                 parser.request.path, borrowed(parser.target), std::move(headers),
                                 socket.ends(), borrowed(parser.request.body)},
                large_values::on_heap);
}

std::optional<std::uint64_t> length_in(const header_list& headers) {
  for (const auto& [name, content] : headers) {
    std::uint64_t length = 0;
    const std::string_view digits = content.text();
    if (boost::beast::iequals(name.text(), "content-length") && !digits.empty() &&
        std::from_chars(digits.begin(), digits.end(), length).ptr == digits.end())
      return length;
  }
  return std::nullopt;
}

class exchange_relay {
public:
  explicit exchange_relay(routed_request& request) : request_{request} {
    request_.shared.inboxes.emplace(current_.number, &inbox_);
  }
  exchange_relay(exchange_relay&&) = delete;
  ~exchange_relay() {
    request_.shared.inboxes.erase(current_.number);
    // An application may catch its cancellation, and would then wait for credit.
    if (inbox_.replica) request_.shared.process->send(inbox_.replica, abandonment_of(current_.number));
  }

  asio::awaitable<bool> answer() {
    http_response refused;
    try {
      request_.begin_work();
      const auto convert = [&] { return encode_request(request_); };
      std::vector<argument> inputs(1);
      inputs[0].constant =
          co_await converted(request_.shared.converter, given_.body.size() > light_bytes_max, convert);
      co_await request_.start(std::move(inputs),
                              affinity_of(header_of(given_, "serve_multiplexed_model_id")));
      co_await request_.await(has_news_);
      if (inbox_.parts.empty()) co_return co_await send_whole();
      const exchange_part head = take_part(request_, inbox_);
      if (head.number != switching_protocols || !wants_websocket(given_)) co_return co_await stream(head);
      co_await relay_websocket(request_, inbox_, head);
      co_return false;
    } catch (const std::exception& cause) {
      refused = request_.refuse(cause);
    }
    request_.end_calls(refused.status);
    // Once the head has gone, only a cut connection can tell the client that the rest is missing.
    if (std::exchange(current_.status, refused.status) != 0) co_return false;
    co_return co_await request_.client.send(current_, std::move(refused));
  }

private:
  std::string head_with(int status, const header_list& headers, framing body, std::uint64_t length,
                        bool keeps_alive) {
    check_status(status);
    std::string head = start_of_head(status, keeps_alive, current_.id());
    for (const auto& [name, content] : headers) {
      if (is_free_header(name.text(), content.text()))
        (((head += name.text()) += ": ") += content.text()) += "\r\n";
    }
    end_head(head, status, body, length);
    current_.status = status;
    return head;
  }

  asio::awaitable<bool> send_whole() {
    const value& result = content_of(*request_.run->awaited().front());
    const auto convert = [&] { return decode<exchange_response>(result); };
    const exchange_response response =
        co_await converted(request_.shared.converter, result.size > light_bytes_max, convert);
    if (!response) throw error{"the application returned without a response"};
    const auto& [status, headers, body] = *response;
    if (!current_.may_buffer(body.size())) {
      request_.end_calls(503);
      co_return co_await request_.client.send(current_, refusal(503, no_room_for_response));
    }
    const bool keeps_alive = current_.keeps_alive();
    const bool is_head = given_.method == "HEAD";
    std::string bytes =
        head_with(status, headers, framing::length,
                  is_head ? length_in(headers).value_or(body.size()) : body.size(), keeps_alive);
    request_.end_calls(status);
    std::string_view rest = is_head || !may_have_body(status) ? std::string_view{} : body.text();
    if (rest.size() <= light_bytes_max) bytes += std::exchange(rest, {});
    co_await request_.client.write(bytes);
    if (!rest.empty()) co_await request_.client.write(rest);
    co_return keeps_alive;
  }

  asio::awaitable<bool> stream(const exchange_part& head) {
    const auto status = static_cast<int>(head.number);
    const std::optional<std::uint64_t> length = length_in(head.headers);
    const bool has_body = given_.method != "HEAD" && may_have_body(status);
    const framing body = length || !may_have_body(status) ? framing::length
                         : current_.parser.is_http_1_0    ? framing::end_of_connection
                                                          : framing::chunks;
    const bool keeps_alive = body != framing::end_of_connection && current_.keeps_alive();
    std::string unsent = head_with(status, head.headers, body, length.value_or(0), keeps_alive);
    std::uint64_t sent = 0;
    for (bool has_more = has_body; has_more;) {
      if (inbox_.parts.empty() || unsent.size() >= part_bytes_max) {
        co_await request_.client.write(unsent);
        unsent.clear();
        request_.begin_work();
        co_await request_.await(has_news_);
      }
      if (inbox_.parts.empty()) {
        content_of(*request_.run->awaited().front());
        throw error{"the application returned before its response was complete"};
      }
      const exchange_part part = take_part(request_, inbox_);
      has_more = part.has_more;
      sent += part.bytes.size();
      if (length && (sent > *length || (!has_more && sent < *length)))
        throw error{fmt::format("the response has {} bytes, but its Content-Length is {}", sent, *length)};
      if (part.bytes.empty()) continue;
      unsent += body == framing::chunks ? fmt::format("{:x}\r\n{}\r\n", part.bytes.size(), part.bytes.text())
                                        : std::string{part.bytes.text()};
    }
    if (has_body && body == framing::chunks) unsent += "0\r\n\r\n";
    co_await request_.client.write(unsent);
    // Cancelling the call would stop what it does after its response, and it may fail even now.
    const auto has_ended = [&] { return !has_body || request_.run->is_ready(); };
    request_.begin_work();
    co_await request_.await(has_ended);
    if (has_body) content_of(*request_.run->awaited().front());
    request_.end_calls(status);
    co_return keeps_alive;
  }

  struct news_test {
    bool operator()() const { return !relay.inbox_.parts.empty() || relay.request_.run->is_ready(); }
    const exchange_relay& relay;
  };

  routed_request& request_;
  http_exchange& current_ = request_.current;
  const http_request& given_ = current_.parser.request;
  exchange_inbox inbox_{request_.client};
  const news_test has_news_{*this};
};

}  // namespace

exchange_part take_part(routed_request& request, exchange_inbox& inbox) {
  exchange_part part = std::move(inbox.parts.front());
  inbox.parts.pop_front();
  request.shared.process->send(
      inbox.replica,
      exchange_part{.exchange = part.exchange, .kind = part_kind::credit, .number = weight_of(part)});
  return part;
}

asio::awaitable<bool> answer_exchange(routed_request& request) {
  exchange_relay relay{request};
  co_return co_await relay.answer();
}

}  // namespace troupe::detail
