#pragma once

#include <list>

#include "actors/http/blocking_server.hpp"
#include "base/machine/address.hpp"
#include "http/connection.hpp"

namespace troupe::detail {

class http_server {
public:
  static constexpr auto check_period = 100ms;

  /// Throws `listen_error` if it cannot listen.
  http_server(const address& at, http_handler& handler);

  void start_accepting();
  /// Takes no more connections, and ends those that are left at `limit`. Then the context stops.
  void close(deadline limit);

  asio::io_context& context() { return context_; }
  int port() const { return port_; }

private:
  asio::awaitable<void> accept();
  asio::awaitable<void> serve(std::shared_ptr<connection> client);
  asio::awaitable<void> keep_watch();
  /// Closes the connection that has been waiting longest for its client.
  bool evict_one();

  server_state shared_;
  std::list<connection*> connections_;
  asio::io_context context_{1};
  asio::ip::tcp::acceptor acceptor_;
  int port_;
  std::size_t connections_max_;
  deadline closed_by_ = never;
};

}  // namespace troupe::detail
