#include "http/client_socket.hpp"

#include <poll.h>

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace troupe::detail {
namespace {

auto into(boost::system::error_code& problem) {
  return asio::redirect_error(asio::use_awaitable, problem);
}

}  // namespace

struct client_socket::secure_stream {
  secure_stream(asio::ip::tcp::socket& socket, SSL_CTX* tls) : stream{socket, SSL_new(tls)} {}
  asio::ssl::stream<asio::ip::tcp::socket&> stream;
};

client_socket::client_socket(asio::ip::tcp::socket socket, const tls_context& tls)
    : socket_{std::move(socket)},
      secure_{tls ? std::make_unique<secure_stream>(socket_, tls.get()) : nullptr} {
  boost::system::error_code ignored;
  socket_.set_option(asio::ip::tcp::no_delay{true}, ignored);
}

client_socket::~client_socket() = default;

asio::awaitable<bool> client_socket::shake_hands() {
  boost::system::error_code problem;
  if (secure_) co_await secure_->stream.async_handshake(asio::ssl::stream_base::server, into(problem));
  co_return !problem;
}

asio::awaitable<std::size_t> client_socket::read_some(std::span<char> room) {
  boost::system::error_code ignored;
  const asio::mutable_buffer target{room.data(), room.size()};
  if (secure_) co_return co_await secure_->stream.async_read_some(target, into(ignored));
  co_return co_await socket_.async_read_some(target, into(ignored));
}

asio::awaitable<std::size_t> client_socket::write_some(std::span<const char> bytes) {
  boost::system::error_code ignored;
  const asio::const_buffer source{bytes.data(), bytes.size()};
  if (secure_) co_return co_await secure_->stream.async_write_some(source, into(ignored));
  co_return co_await socket_.async_write_some(source, into(ignored));
}

asio::awaitable<void> client_socket::finish() {
  boost::system::error_code ignored;
  if (secure_) co_await secure_->stream.async_shutdown(into(ignored));
  socket_.shutdown(asio::socket_base::shutdown_send, ignored);
}

void client_socket::start_reading(asio::mutable_buffer room, transfer_handler done) {
  secure_ ? secure_->stream.async_read_some(room, std::move(done))
          : socket_.async_read_some(room, std::move(done));
}

void client_socket::start_writing(const std::vector<asio::const_buffer>& bytes, transfer_handler done) {
  secure_ ? secure_->stream.async_write_some(bytes, std::move(done))
          : socket_.async_write_some(bytes, std::move(done));
}

const std::array<client_socket::host_and_port, 2>& client_socket::ends() {
  if (!ends_[1].first.empty()) return ends_;
  boost::system::error_code ignored;
  const auto named = [](const asio::ip::tcp::endpoint& end) {
    return host_and_port{end.address().to_string(), end.port()};
  };
  return ends_ = {named(socket_.remote_endpoint(ignored)), named(socket_.local_endpoint(ignored))};
}

void client_socket::interrupt() {
  boost::system::error_code ignored;
  socket_.cancel(ignored);
}

void client_socket::close() {
  boost::system::error_code ignored;
  socket_.close(ignored);
}

bool client_socket::has_hung_up() {
  pollfd watched{socket_.native_handle(), POLLRDHUP, 0};
  return !socket_.is_open() || ::poll(&watched, 1, 0) > 0;
}

}  // namespace troupe::detail
