#pragma once

#include <utility>  // Boost 1.81's awaitable.hpp relies on it.

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <memory>
#include <span>

#include "http/tls.hpp"

namespace troupe::detail {

namespace asio = boost::asio;

/// A client's socket, with or without TLS. No call throws: a client that has gone is nothing unusual.
class client_socket {
public:
  client_socket(asio::ip::tcp::socket socket, const tls_context& tls);
  ~client_socket();

  asio::awaitable<bool> shake_hands();
  /// Returns 0 at the end, or if it was interrupted.
  asio::awaitable<std::size_t> read_some(std::span<char> room);
  asio::awaitable<std::size_t> write_some(std::span<const char> bytes);
  asio::awaitable<void> finish();

  // The same for Beast, which wants to know the errors.
  using transfer_handler = asio::any_completion_handler<void(boost::system::error_code, std::size_t)>;
  void start_reading(asio::mutable_buffer room, transfer_handler done);
  void start_writing(const std::vector<asio::const_buffer>& bytes, transfer_handler done);
  asio::any_io_executor executor() { return socket_.get_executor(); }

  bool is_secure() const { return secure_ != nullptr; }
  using host_and_port = std::pair<std::string, int>;
  /// The client's and the server's.
  const std::array<host_and_port, 2>& ends();

  void interrupt();
  void close();
  bool has_hung_up();

private:
  struct secure_stream;

  asio::ip::tcp::socket socket_;
  std::unique_ptr<secure_stream> secure_;
  std::array<host_and_port, 2> ends_;
};

}  // namespace troupe::detail
