#include "http/ingress.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include "http/connection.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <list>

#include "node/address.hpp"

namespace troupe::detail {
namespace {

using asio::ip::tcp;

constexpr auto check_period = 100ms;
constexpr int checks_per_report = 5;
constexpr int log_lines_per_report = 5;
/// An application that has just ended may hold the port for a moment longer.
constexpr auto binding_time = 1s;
/// Replies are looked for after this many events on the sockets, however many more there are.
constexpr int events_per_turn = 128;

std::size_t connections_max() {
  constexpr rlim_t most = 10'000;
  constexpr rlim_t kept_for_replicas = 256;
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min(most, descriptors.rlim_cur - std::min(kept_for_replicas, descriptors.rlim_cur / 2));
}

tcp::acceptor listen_at(asio::io_context& context, const address& at) {
  for (const deadline until = steady::now() + binding_time;; std::this_thread::sleep_for(check_period)) {
    try {
      return tcp::acceptor{context, {asio::ip::make_address(at.host), at.port}};
    } catch (const boost::system::system_error& cause) {
      if (cause.code() == asio::error::address_in_use && steady::now() < until) continue;
      throw input_error{fmt::format("cannot listen on {}: {}. Choose another host or port, or port 0 for any",
                                    to_string(at), cause.code().message())};
    }
  }
}

/// One thread reads the sockets, makes the calls and reads the replies, since a hand-off would cost as much
/// as a call.
class ingress {
public:
  explicit ingress(const ingress_orders& orders)
      : keeper_{orders.keeper},
        acceptor_{listen_at(context_, {orders.host, static_cast<std::uint16_t>(orders.port)})},
        port_{acceptor_.local_endpoint().port()} {
    shared_.process.with_objects([&](object_table&) {
      shared_.process.intercept([this](const frame& in, const std::vector<object>& objects) {
        return dispatch<routes_published, health_changed, ingress_closed>(*this, in, objects);
      });
    });
  }
  ingress(const ingress&) = delete;
  ingress& operator=(const ingress&) = delete;
  ~ingress() {
    const pump::guard held = shared_.process.threads().lock();
    shared_.process.intercept({});
  }

  void run() {
    asio::co_spawn(context_, keep_watch(), asio::detached);
    report();
    while (!context_.stopped()) {
      shared_.has_results = false;
      int events = 0;
      while (events < events_per_turn && context_.poll_one() > 0) ++events;
      const bool is_busy = events == events_per_turn;
      if (!(shared_.awaiting > 0 && read_replies(is_busy)) && !is_busy) context_.run_one();
    }
  }

  // These come on any thread.
  void on(endpoint, routes_published message) {
    asio::post(context_, [this, message = std::move(message)]() mutable {
      if (!shared_.routes) asio::co_spawn(context_, accept(), asio::detached);
      editions_.emplace_back(shared_.routes = std::make_shared<const route_table>(std::move(message)));
      report();
    });
  }

  void on(endpoint, const health_changed& message) {
    asio::post(context_, [this, message] { shared_.is_healthy = message.is_healthy; });
  }

  void on(endpoint, const ingress_closed&) {
    asio::post(context_, [this] {
      shared_.is_closing = true;
      acceptor_.close();
      const auto patience = shared_.routes ? shared_.routes->spec().http.timeout : 0s;
      closed_by_ = steady::now() + std::chrono::duration_cast<steady::duration>(patience);
    });
  }

private:
  /// Returns false if none came, and another thread must read for this one while it sleeps.
  bool read_replies(bool only_once) {
    pump& threads = shared_.process.threads();
    pump::guard held = threads.lock();
    int looks = 0;
    if (threads.spin_until(held, [&] { return shared_.has_results || (only_once && ++looks > 1); }))
      return true;
    threads.hand_over();
    return false;
  }

  asio::awaitable<void> accept() {
    asio::steady_timer pause{context_};
    while (acceptor_.is_open()) {
      boost::system::error_code problem;
      tcp::socket socket =
          co_await acceptor_.async_accept(asio::redirect_error(asio::use_awaitable, problem));
      if (problem) {
        pause.expires_after(check_period / 10);
        co_await pause.async_wait(asio::use_awaitable);
      } else if (connections_.size() < connections_max_ || evict_one()) {
        asio::co_spawn(context_, serve(std::make_shared<connection>(shared_, std::move(socket))),
                       asio::detached);
      }
    }
  }

  asio::awaitable<void> serve(std::shared_ptr<connection> client) {
    const auto place = connections_.insert(connections_.end(), client.get());
    try {
      co_await client->serve();
    } catch (const std::exception& cause) {
      fmt::print(stderr, "a connection failed: {}\n", cause.what());
    }
    connections_.erase(place);
  }

  /// Closes the connection that has been waiting longest for its client.
  bool evict_one() {
    connection* const oldest = std::ranges::min(
        connections_, {}, [](const connection* each) { return each->is_reading() ? each->began() : never; });
    if (!oldest->is_reading()) return false;
    oldest->close();
    return true;
  }

  asio::awaitable<void> keep_watch() {
    asio::steady_timer timer{context_};
    for (int checks = 1; !shared_.is_closing || !connections_.empty(); ++checks) {
      timer.expires_after(check_period);
      co_await timer.async_wait(asio::use_awaitable);
      const deadline now = steady::now();
      for (connection* each : connections_) now < closed_by_ ? each->check(now) : each->close();
      const bool has_left_one = std::erase_if(editions_, [](const auto& each) { return each.expired(); }) > 0;
      if (has_left_one || (checks % checks_per_report == 0 && !shared_.ended.empty())) report();
    }
    context_.stop();
  }

  void report() {
    std::erase_if(editions_, [](const auto& each) { return each.expired(); });
    const ingress_reported news{port_, shared_.routes ? shared_.routes->edition() : 0,
                                editions_.empty() ? 0 : editions_.front().lock()->edition(),
                                std::exchange(shared_.ended, {}), std::exchange(shared_.slowest, {}).all()};
    shared_.process.with_objects([&](object_table& objects) { objects.send(keeper_, news); });
    shared_.log_lines_left = log_lines_per_report;
  }

  endpoint keeper_;
  asio::thread_pool converter_{1};
  ingress_state shared_{*current_session(), converter_};
  std::list<connection*> connections_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_;
  int port_;
  std::size_t connections_max_ = connections_max();
  std::vector<std::weak_ptr<const route_table>> editions_;  ///< Those in use, the oldest first.
  deadline closed_by_ = never;
};

}  // namespace

void run_ingress(const ingress_orders& orders) {
  ingress{orders}.run();
}

}  // namespace troupe::detail
