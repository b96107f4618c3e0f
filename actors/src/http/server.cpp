#include "http/server.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>

#include <thread>
#include "actors/http/blocking_server.hpp"

namespace troupe::detail {

namespace {

using asio::ip::tcp;

/// An application that has just ended may hold the port for a moment longer.
constexpr auto binding_time = 1s;

std::size_t connections_max() {
  constexpr rlim_t most = 10'000;
  constexpr rlim_t kept_for_replicas = 256;
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min(most, descriptors.rlim_cur - std::min(kept_for_replicas, descriptors.rlim_cur / 2));
}

tcp::acceptor listen_at(asio::io_context& context, const address& at) {
  for (const deadline until = steady::now() + binding_time;;
       std::this_thread::sleep_for(http_server::check_period)) {
    try {
      return tcp::acceptor{context, {asio::ip::make_address(at.host), at.port}};
    } catch (const boost::system::system_error& cause) {
      if (cause.code() == asio::error::address_in_use && steady::now() < until) continue;
      throw listen_error{cause.code().message()};
    }
  }
}

class blocking_handler final : public http_handler {
public:
  explicit blocking_handler(function_ref<http_response(const http_request&)> answer) : answer_{answer} {}

  asio::awaitable<bool> answer(connection& client, http_exchange& current) override {
    client.begin_work(1h);
    const auto respond = [&] { return answer_(current.parser.request); };
    http_response response = co_await converted(threads_, true, respond);
    co_return co_await client.send(current, std::move(response));
  }

private:
  function_ref<http_response(const http_request&)> answer_;
  asio::thread_pool threads_{64};
};

}  // namespace

http_server::http_server(const address& at, http_handler& handler)
    : shared_{handler},
      acceptor_{listen_at(context_, at)},
      port_{acceptor_.local_endpoint().port()},
      connections_max_{connections_max()} {
  asio::co_spawn(context_, keep_watch(), asio::detached);
}

void http_server::start_accepting() {
  asio::co_spawn(context_, accept(), asio::detached);
}

void http_server::close(deadline limit) {
  shared_.is_closing = true;
  acceptor_.close();
  closed_by_ = limit;
}

asio::awaitable<void> http_server::accept() {
  asio::steady_timer pause{context_};
  while (acceptor_.is_open()) {
    boost::system::error_code problem;
    tcp::socket socket = co_await acceptor_.async_accept(asio::redirect_error(asio::use_awaitable, problem));
    if (problem) {
      pause.expires_after(check_period / 10);
      co_await pause.async_wait(asio::use_awaitable);
    } else if (connections_.size() < connections_max_ || evict_one()) {
      asio::co_spawn(context_, serve(std::make_shared<connection>(shared_, std::move(socket))),
                     asio::detached);
    }
  }
}

asio::awaitable<void> http_server::serve(std::shared_ptr<connection> client) {
  const auto place = connections_.insert(connections_.end(), client.get());
  try {
    co_await client->serve();
  } catch (const std::exception& cause) {
    fmt::print(stderr, "a connection failed: {}\n", cause.what());
  }
  connections_.erase(place);
}

bool http_server::evict_one() {
  connection* const oldest = std::ranges::min(
      connections_, {}, [](const connection* each) { return each->is_reading() ? each->began() : never; });
  if (!oldest->is_reading()) return false;
  oldest->close();
  return true;
}

asio::awaitable<void> http_server::keep_watch() {
  asio::steady_timer timer{context_};
  while (!shared_.is_closing || !connections_.empty()) {
    timer.expires_after(check_period);
    co_await timer.async_wait(asio::use_awaitable);
    const deadline now = steady::now();
    for (connection* each : connections_) now < closed_by_ ? each->check(now) : each->close();
  }
  context_.stop();
}

void serve_http(const address& at, function_ref<void(int port)> on_listening,
                function_ref<http_response(const http_request&)> answer) {
  blocking_handler handler{answer};
  http_server server{at, handler};
  on_listening(server.port());
  server.start_accepting();
  for (;;) server.context().run();
}

}  // namespace troupe::detail
