// Carries messages between a client's WebSocket and a replica.

#include "ingress/routed_request.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace troupe::detail {
namespace {

namespace websocket = boost::beast::websocket;
using boost::system::error_code;

constexpr std::size_t message_bytes_max = 16 << 20;
/// How long a replica has to take the news that its client has gone.
constexpr auto parting_time = 5s;
/// How long it has for each message that the client sent before it went.
constexpr auto message_time = 60s;

/// A `client_socket` as Beast wants it.
struct beast_stream {
  using executor_type = asio::any_io_executor;
  executor_type get_executor() const { return socket->executor(); }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& room, Handler&& done) {
    socket->start_reading(boost::beast::buffers_front(room), std::forward<Handler>(done));
  }
  template <class Buffers, class Handler>
  void async_write_some(const Buffers& bytes, Handler&& done) {
    socket->start_writing({asio::buffer_sequence_begin(bytes), asio::buffer_sequence_end(bytes)},
                          std::forward<Handler>(done));
  }

  client_socket* socket;
};

[[maybe_unused]] void beast_close_socket(beast_stream& stream) {
  stream.socket->close();
}

/// The connection ends itself in order afterwards.
template <class Handler>
void async_teardown(boost::beast::role_type, beast_stream& stream, Handler&& done) {
  asio::post(stream.get_executor(),
             boost::beast::bind_front_handler(std::forward<Handler>(done), error_code{}));
}

class websocket_relay {
public:
  websocket_relay(routed_request& request, exchange_inbox& inbox) : request_{request}, inbox_{inbox} {
    stream_.set_option(websocket::stream_base::timeout{30s, 60s, true});
    stream_.read_message_max(message_bytes_max);
  }

  asio::awaitable<void> run(const exchange_part& head) {
    co_await accept(head);
    request_.client.begin_work(std::chrono::years{1});
    if (is_reading_ = !problem_; is_reading_) asio::co_spawn(stream_.get_executor(), read(), asio::detached);
    while (is_reading_ && !is_closing_) co_await write_next();
    // The reader uses this object until it ends.
    if (!is_closing_ || problem_) request_.client.socket().interrupt();
    is_closing_ = true;
    request_.client.wake();
    while (is_reading_) co_await request_.client.sleep();

    const websocket::close_reason& given = stream_.reason();
    const int code = given.code != websocket::close_code::none ? given.code
                     : has_closed_in_order_                    ? int{websocket::close_code::no_status}
                                                               : int{websocket::close_code::abnormal};
    send({.kind = part_kind::close,
          .bytes = buffer::copy_of(bytes_of({given.reason.data(), given.reason.size()})),
          .number = code});
    for (std::int64_t untaken = -1; !request_.run->is_ready(); co_await request_.client.sleep()) {
      if (std::exchange(untaken, inbox_.uncredited_bytes) != inbox_.uncredited_bytes) {
        request_.client.begin_parting(has_received_ ? message_time : parting_time);
      } else if (request_.client.is_overdue()) {
        break;
      }
    }
    if (request_.run->is_ready()) content_of(*request_.run->awaited().front());
  }

private:
  auto noting_problem() { return asio::redirect_error(asio::use_awaitable, problem_); }

  void send(exchange_part part) {
    part.exchange = request_.current.number;
    inbox_.uncredited_bytes += weight_of(part);
    request_.shared.process->send(inbox_.replica, part);
  }

  asio::awaitable<void> accept(const exchange_part& head) {
    std::vector<std::pair<std::string, std::string>> headers;
    for (const auto& [name, content] : head.headers) {
      if (is_free_header(name.text(), content.text())) headers.emplace_back(name.text(), content.text());
    }
    stream_.set_option(websocket::stream_base::decorator{[headers](websocket::response_type& response) {
      for (const auto& [name, content] : headers) response.insert(name, content);
      response.erase(boost::beast::http::field::server);
    }});
    const request_parser& parser = request_.current.parser;
    websocket::request_type asked{boost::beast::http::verb::get, parser.target,
                                  parser.is_http_1_0 ? 10U : 11U};
    for (const auto& [name, content] : parser.request.headers) asked.insert(name, content);
    co_await stream_.async_accept(asked, noting_problem());
    request_.current.status = problem_ ? 400 : static_cast<int>(head.number);
  }

  asio::awaitable<void> read() {
    std::vector<std::byte> room(part_bytes_max / 4);
    error_code problem;
    while (!problem) {
      // While it closes, the stream reads on by itself.
      while (inbox_.uncredited_bytes >= exchange_window_bytes && !is_closing_)
        co_await request_.client.sleep();
      if (is_closing_) break;
      const std::size_t size = co_await stream_.async_read_some(
          asio::buffer(room), asio::redirect_error(asio::use_awaitable, problem));
      if (problem || is_closing_) continue;
      has_received_ = true;
      send({.kind = stream_.got_text() ? part_kind::text : part_kind::binary,
            .bytes = buffer::copy_of(std::span{room}.first(size)),
            .has_more = !stream_.is_message_done()});
    }
    has_closed_in_order_ = problem == websocket::error::closed;
    is_reading_ = false;
    request_.client.wake();
  }

  asio::awaitable<void> write_next() {
    const route_run& run = *request_.run;
    if (inbox_.parts.empty()) {
      if (request_.client.is_overdue()) {
        is_closing_ = true;
      } else if (request_.is_withdrawn()) {
        co_await close(websocket::close_code::going_away, {});
      } else if (run.is_ready()) {
        co_await close(has_value(run.awaited().front()) ? websocket::close_code::normal
                                                        : websocket::close_code::internal_error,
                       {});
      } else {
        co_await request_.client.sleep();
      }
      co_return;
    }
    const exchange_part part = take_part(request_, inbox_);
    if (part.kind == part_kind::close)
      co_return co_await close(static_cast<int>(part.number), part.bytes.text());
    stream_.text(part.kind == part_kind::text);
    co_await stream_.async_write_some(!part.has_more, asio::buffer(part.bytes.data(), part.bytes.size()),
                                      noting_problem());
    if (problem_) is_closing_ = true;
  }

  asio::awaitable<void> close(int code, std::string_view reason) {
    websocket::close_reason said{static_cast<std::uint16_t>(code)};
    said.reason.assign(reason.data(), std::min(reason.size(), websocket::reason_string::static_capacity));
    is_closing_ = true;
    co_await stream_.async_close(said, noting_problem());
  }

  routed_request& request_;
  exchange_inbox& inbox_;
  websocket::stream<beast_stream, false> stream_{beast_stream{&request_.client.socket()}};
  error_code problem_;
  bool is_reading_ = false;
  bool is_closing_ = false;
  bool has_received_ = false;
  bool has_closed_in_order_ = false;
};

}  // namespace

asio::awaitable<void> relay_websocket(routed_request& request, exchange_inbox& inbox,
                                      const exchange_part& head) {
  websocket_relay relay{request, inbox};
  co_await relay.run(head);
}

}  // namespace troupe::detail
