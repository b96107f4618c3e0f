#pragma once

#include "http/client_socket.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "actors/http/responses.hpp"
#include "base/ids.hpp"
#include "base/time.hpp"
#include "http/request_parser.hpp"

namespace troupe::detail {

/// Converting or copying more than this would hold up the other connections.
inline constexpr std::size_t light_bytes_max = 64 << 10;

class connection;
struct http_exchange;

class http_handler {
public:
  /// Called once a request's head has been read. Returns whether the connection can take another.
  virtual asio::awaitable<bool> answer(connection& client, http_exchange& current) = 0;
  /// Null for plain HTTP.
  virtual tls_context tls() const { return nullptr; }

protected:
  ~http_handler() = default;
};

inline constexpr const char* no_room_for_response = "too many large responses are under way";

struct server_state {
  http_handler& handler;
  bool is_closing = false;
  std::int64_t buffered_bytes = 0;
  std::string id_prefix = random_name();
  std::uint64_t requests = 0;
};

struct http_exchange {
  explicit http_exchange(server_state& server) : shared{server} {}
  http_exchange(http_exchange&&) = delete;
  ~http_exchange() { shared.buffered_bytes -= buffered_bytes; }

  bool keeps_alive() const {
    return parser.is_done() && !parser.has_unknown_length && parser.keep_alive() && !shared.is_closing;
  }
  /// Counts a response's body until the exchange ends. False if slow clients have left no room for it.
  bool may_buffer(std::size_t bytes);
  /// The request id from the client or a proxy if it is safe for a header and a log, or else a new id.
  std::string id() const;

  server_state& shared;
  const std::uint64_t number = ++shared.requests;
  request_parser parser;
  std::int64_t buffered_bytes = 0;
  deadline began{};
  int status = 0;
};

/// One client's connection. It has no timer of its own: the server calls `check` a few times a second.
class connection : public std::enable_shared_from_this<connection> {
public:
  connection(server_state& shared, asio::ip::tcp::socket socket);

  asio::awaitable<void> serve();

  /// Enforces the current phase's time limit, and stops the work for a client that has left.
  void check(deadline now);
  bool is_reading() const { return phase_ == phase::idle || phase_ == phase::reading; }
  deadline began() const { return began_; }
  void close();

  // For a handler.

  /// Reads a request's head, or with a limit its body. Returns the refusal, if there is one.
  asio::awaitable<std::optional<http_response>> read(http_exchange& current,
                                                     std::optional<std::uint64_t> body_bytes_max);
  asio::awaitable<bool> send(http_exchange& current, http_response response);
  asio::awaitable<void> write(std::string_view bytes);
  /// Gives the handler this long until its next write.
  void begin_work(steady::duration limit) { enter(phase::working, limit); }
  /// Hangs up, and gives the handler this long to end.
  void begin_parting(steady::duration limit) {
    socket_.close();
    enter(phase::parting, limit);
  }
  /// Returns at `wake`, or once the work is overdue or the client has left.
  asio::awaitable<void> sleep();
  void wake() { alarm_.cancel(); }
  bool is_overdue() const { return is_overdue_; }
  /// For a handler that goes on in another protocol.
  client_socket& socket() { return socket_; }

private:
  enum class phase : std::uint8_t { idle, reading, working, writing, parting };

  void enter(phase next, steady::duration limit);
  asio::awaitable<bool> answer_one();
  asio::awaitable<bool> read_more();
  asio::awaitable<void> linger();

  server_state& shared_;
  asio::steady_timer alarm_;  ///< Never expires. `wake` cancels it.
  client_socket socket_;
  std::vector<char> buffer_;
  std::span<char> unread_;
  phase phase_ = phase::reading;
  deadline began_;  ///< When the phase began.
  deadline due_;
  bool is_overdue_ = false;
};

/// Runs a heavy conversion on the pool, so that it holds up no other connection.
template <class Convert>
asio::awaitable<std::invoke_result_t<Convert>> converted(asio::thread_pool& pool, bool is_heavy,
                                                         const Convert& convert) {
  if (!is_heavy) co_return convert();
  const auto body = [&]() -> asio::awaitable<std::invoke_result_t<Convert>> { co_return convert(); };
  co_return co_await asio::co_spawn(pool, body, asio::use_awaitable);
}

}  // namespace troupe::detail
