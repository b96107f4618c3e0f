// GCC 12 miscompiles `co_await` in a loop's condition and in `?:`, so this file avoids both.

#include "http/connection.hpp"

#include <fmt/core.h>

#include <boost/asio/redirect_error.hpp>

namespace troupe::detail {
namespace {

namespace beast = boost::beast;

constexpr auto idle_time = 75s;
constexpr auto head_time = 10s;
/// A body gets this long, plus one second for every `body_bytes_per_second` received.
constexpr auto body_time = 10s;
constexpr std::int64_t body_bytes_per_second = 8 << 10;
/// How long a client may take to accept more of a response.
constexpr auto write_time = 30s;
/// Closing a socket with unread bytes resets it, and the client might lose the response.
constexpr auto linger_time = 2s;
/// A client that has only half-closed its socket looks like one that has left, so it gets this long.
constexpr auto hang_up_grace = 1s;

constexpr std::size_t id_bytes_max = 128;
constexpr std::size_t first_buffer_bytes = 4 << 10;
constexpr std::size_t buffer_bytes_max = 2 * std::size_t{head_bytes_max};

/// The client has gone, so there is nobody to tell.
struct hung_up {};

bool expects_continue(const request_parser& parser) {
  const auto expectation = parser.request.headers.find("expect");
  return expectation != parser.request.headers.end() && !parser.is_http_1_0 &&
         beast::iequals(expectation->second, "100-continue");
}

std::optional<http_response> refusal_of_syntax(beast::error_code problem, std::size_t unread_bytes) {
  if (problem == beast::http::error::header_limit || (problem && unread_bytes >= buffer_bytes_max))
    return refusal(431, fmt::format("the headers are larger than {} bytes", head_bytes_max));
  if (problem && problem != beast::http::error::need_more)
    return refusal(400, "the request is not HTTP: " + problem.message());
  return std::nullopt;
}

}  // namespace

std::string http_exchange::id() const {
  const auto given = parser.request.headers.find("x-request-id");
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  const bool is_fit = given != parser.request.headers.end() && !given->second.empty() &&
                      given->second.size() <= id_bytes_max && std::ranges::all_of(given->second, is_plain);
  return is_fit ? given->second : fmt::format("{}-{:x}", shared.id_prefix, number);
}

bool http_exchange::may_buffer(std::size_t bytes) {
  if (bytes <= light_bytes_max) return true;
  if (shared.buffered_bytes - buffered_bytes > buffered_bytes_max) return false;
  buffered_bytes += static_cast<std::int64_t>(bytes);
  shared.buffered_bytes += static_cast<std::int64_t>(bytes);
  return true;
}

connection::connection(server_state& shared, asio::ip::tcp::socket socket)
    : shared_{shared},
      alarm_{socket.get_executor(), never},
      socket_{std::move(socket), shared.handler.tls()} {
  enter(phase::reading, head_time);
}

void connection::enter(phase next, steady::duration limit) {
  phase_ = next;
  began_ = steady::now();
  due_ = began_ + limit;
  is_overdue_ = false;
}

void connection::check(deadline now) {
  const bool has_left = phase_ == phase::working && now - began_ > hang_up_grace && socket_.has_hung_up();
  const bool is_unwanted = shared_.is_closing && phase_ == phase::idle;
  if (has_left || is_unwanted || (now >= due_ && phase_ != phase::reading && phase_ != phase::working))
    return close();
  if (now < due_) return;
  is_overdue_ = true;
  if (phase_ == phase::working) {
    alarm_.cancel();
  } else {
    socket_.interrupt();
  }
}

void connection::close() {
  socket_.close();
  is_overdue_ = true;
  alarm_.cancel();
}

asio::awaitable<void> connection::serve() {
  if (!co_await socket_.shake_hands()) co_return;
  try {
    for (bool keeps_alive = true; keeps_alive;) keeps_alive = co_await answer_one();
    co_await linger();
  } catch (const hung_up&) {
    co_return;
  }
}

asio::awaitable<bool> connection::answer_one() {
  if (unread_.empty()) {
    enter(phase::idle, idle_time);
    if (!co_await read_more()) throw hung_up{};
  }
  http_exchange current{shared_};
  enter(phase::reading, head_time);
  current.began = began_;
  if (auto refused = co_await read(current, std::nullopt))
    co_return co_await send(current, std::move(*refused));
  co_return co_await shared_.handler.answer(*this, current);
}

asio::awaitable<std::optional<http_response>> connection::read(http_exchange& current,
                                                               std::optional<std::uint64_t> body_bytes_max) {
  request_parser& parser = current.parser;
  const bool wants_body = body_bytes_max.has_value();
  const std::uint64_t bytes_max = body_bytes_max.value_or(0);
  const auto too_large = [&] {
    return refusal(413, fmt::format("the body is larger than {} bytes", bytes_max));
  };
  if (wants_body) {
    if (parser.content_length().value_or(0) > bytes_max) co_return too_large();
    if (expects_continue(parser)) co_await write("HTTP/1.1 100 Continue\r\n\r\n");
    enter(phase::reading, body_time);
  }

  while (wants_body ? !parser.is_done() : !parser.is_header_done()) {
    beast::error_code problem = beast::http::error::need_more;
    if (!unread_.empty())
      unread_ = unread_.subspan(parser.put(asio::const_buffer{unread_.data(), unread_.size()}, problem));
    const std::int64_t bytes = std::ssize(parser.request.body);
    shared_.buffered_bytes += bytes - std::exchange(current.buffered_bytes, bytes);
    if (wants_body) due_ = began_ + body_time + 1s * bytes / body_bytes_per_second;

    if (std::cmp_greater(bytes, bytes_max)) co_return too_large();
    if (shared_.buffered_bytes > buffered_bytes_max && std::cmp_greater(bytes, light_bytes_max))
      co_return refusal(503, "too many large requests are under way");
    if (auto refused = refusal_of_syntax(problem, unread_.size())) co_return refused;
    if (!problem) continue;
    if (co_await read_more()) continue;
    if (is_overdue_) co_return refusal(408, "the request came too slowly");
    throw hung_up{};
  }
  co_return std::nullopt;
}

asio::awaitable<bool> connection::read_more() {
  if (is_overdue_) co_return false;
  const std::size_t kept = unread_.size();
  const bool was_filled = unread_.data() + kept == buffer_.data() + buffer_.size();
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  if (was_filled) buffer_.resize(std::clamp(4 * buffer_.size(), first_buffer_bytes, buffer_bytes_max));
  const std::size_t count = co_await socket_.read_some(std::span{buffer_}.subspan(kept));
  unread_ = std::span{buffer_}.first(kept + count);
  co_return count > 0;
}

asio::awaitable<bool> connection::send(http_exchange& current, http_response response) {
  if (!current.may_buffer(response.body.size())) response = refusal(503, no_room_for_response);
  const bool keeps_alive = current.keeps_alive();
  current.status = response.status;
  std::string bytes = head_of(response, framing::length, keeps_alive, current.id());
  if (current.parser.request.method == "HEAD") response.body.clear();
  if (response.body.size() <= light_bytes_max) bytes += std::exchange(response.body, {});
  co_await write(bytes);
  if (!response.body.empty()) co_await write(response.body);
  co_return keeps_alive;
}

asio::awaitable<void> connection::write(std::string_view bytes) {
  while (!bytes.empty()) {
    enter(phase::writing, write_time);
    const std::size_t count = co_await socket_.write_some(bytes);
    if (count == 0) throw hung_up{};
    bytes.remove_prefix(count);
  }
}

asio::awaitable<void> connection::linger() {
  enter(phase::idle, linger_time);
  co_await socket_.finish();
  for (bool has_more = true; has_more;) {
    unread_ = unread_.last(0);
    has_more = co_await read_more();
  }
}

asio::awaitable<void> connection::sleep() {
  boost::system::error_code woken;
  co_await alarm_.async_wait(asio::redirect_error(asio::use_awaitable, woken));
}

}  // namespace troupe::detail
