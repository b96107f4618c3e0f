#pragma once

#include "http/client_socket.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

#include "http/request_parser.hpp"
#include "http/responses.hpp"
#include "http/route_run.hpp"
#include "http/route_table.hpp"

namespace troupe::detail {

/// What the connections of an ingress share. Only `has_results` is for other threads too.
struct ingress_state {
  session& process;
  asio::thread_pool& converter;  ///< Turns large bodies into values and back, which would hold up everyone.
  std::shared_ptr<const route_table> routes{};
  bool is_healthy = true;
  bool is_closing = false;
  std::size_t awaiting = 0;  ///< Requests that wait for calls.
  std::atomic<bool> has_results = false;
  std::int64_t buffered_bytes = 0;
  std::map<std::string, traffic> ended{};  ///< By route, since the last report.
  slow_requests slowest{};                 ///< Of those.
  std::string id_prefix = random_name();
  std::uint64_t requests = 0;
  int log_lines_left = 0;  ///< Until the next.
};

/// One client. It has no timer running: the ingress looks at all connections a few times a second.
class connection : public std::enable_shared_from_this<connection> {
public:
  connection(ingress_state& shared, asio::ip::tcp::socket socket);

  /// Answers requests one after another, until either side has had enough.
  asio::awaitable<void> serve();

  /// Ends whatever has gone on for too long, and the calls of a client that has left.
  void check(deadline now);
  /// Whether it only waits for its client to send something.
  bool is_reading() const { return phase_ == phase::idle || phase_ == phase::reading; }
  deadline began() const { return began_; }
  void close();

private:
  enum class phase : std::uint8_t { idle, reading, calling, writing };
  /// What must be undone however a request ends.
  struct exchange;
  class waker;

  void enter(phase next, steady::duration limit);
  asio::awaitable<bool> answer_one();
  asio::awaitable<std::optional<http_response>> read(exchange& current, bool wants_body);
  asio::awaitable<bool> read_more();
  asio::awaitable<bool> call(exchange& current, const route_spec& route);
  asio::awaitable<bool> stream(exchange& current, const route_spec& route, route_run& run);
  asio::awaitable<void> await(const route_run& run);
  asio::awaitable<bool> send(exchange& current, http_response response);
  asio::awaitable<void> write(std::string_view bytes);
  asio::awaitable<void> linger();
  void keep_if_slow(const exchange& current, const route_run& run, int status);
  /// `run` is null if the request got no further than its inputs.
  http_response refuse(const exchange& current, const std::exception& cause, const route_run* run);

  ingress_state& shared_;
  asio::steady_timer alarm_;  ///< It never expires. A result cancels it.
  client_socket socket_;
  std::shared_ptr<listener> waker_;
  std::vector<char> buffer_;
  std::span<char> unread_;
  phase phase_ = phase::reading;
  deadline began_;  ///< The phase.
  deadline due_;
  bool is_overdue_ = false;
};

}  // namespace troupe::detail
