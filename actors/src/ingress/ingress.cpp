#include "ingress/ingress.hpp"

#include <fmt/core.h>

#include "http/server.hpp"
#include "ingress/route_request.hpp"

#include <boost/asio/detached.hpp>

namespace troupe::detail {
namespace {

constexpr int checks_per_report = 5;
constexpr int log_lines_per_report = 5;
/// The loop checks for replies after this many socket events, even if more are waiting.
constexpr int events_per_turn = 128;

/// One thread reads the sockets, makes the calls and reads the replies: a hand-off costs as much as a call.
class ingress final : http_handler {
public:
  ingress(endpoint manager, const address& at) : manager_{manager}, server_{at, *this} {
    shared_.calls.subscribe<routes_published, health_changed, ingress_closed>(*this);
  }
  ingress(ingress&&) = delete;
  ~ingress() { shared_.calls.unsubscribe(); }

  void run() {
    asio::co_spawn(context_, keep_reporting(), asio::detached);
    report();
    while (!context_.stopped()) {
      shared_.has_results = false;
      int events = 0;
      while (events < events_per_turn && context_.poll_one() > 0) ++events;
      const bool is_busy = events == events_per_turn;
      int looks = 0;
      const auto is_enough = [&] { return shared_.has_results || (is_busy && ++looks > 1); };
      if (!(shared_.awaiting > 0 && shared_.calls.poll_until(is_enough)) && !is_busy) context_.run_one();
    }
    report();
  }

  // These messages arrive on any thread.
  void on(endpoint, routes_published message) {
    asio::post(context_, [this, message = std::move(message)]() mutable {
      if (!shared_.routes) server_.start_accepting();
      generations_.emplace_back(shared_.routes = std::make_shared<const route_table>(std::move(message)));
      report();
    });
  }

  void on(endpoint, const health_changed& message) {
    asio::post(context_, [this, message] { shared_.is_healthy = message.is_healthy; });
  }

  void on(endpoint, const ingress_closed&) {
    asio::post(context_, [this] {
      const auto limit = shared_.routes ? shared_.routes->spec().http.timeout : 0s;
      server_.close(steady::now() + std::chrono::duration_cast<steady::duration>(limit));
    });
  }

private:
  asio::awaitable<bool> answer(connection& client, exchange& current) override {
    return answer_route(shared_, client, current);
  }
  tls_context tls() const override { return shared_.routes->tls(); }

  asio::awaitable<void> keep_reporting() {
    asio::steady_timer timer{context_};
    for (int checks = 1;; ++checks) {
      timer.expires_after(http_server::check_period);
      co_await timer.async_wait(asio::use_awaitable);
      const bool has_left_one =
          std::erase_if(generations_, [](const auto& each) { return each.expired(); }) > 0;
      if (has_left_one || (checks % checks_per_report == 0 && !shared_.ended.empty())) report();
    }
  }

  void report() {
    std::erase_if(generations_, [](const auto& each) { return each.expired(); });
    const ingress_reported news{server_.port(), shared_.routes ? shared_.routes->generation() : 0,
                                generations_.empty() ? 0 : generations_.front().lock()->generation(),
                                std::exchange(shared_.ended, {}), std::exchange(shared_.slowest, {}).all()};
    shared_.process->send(manager_, news);
    shared_.log_lines_left = log_lines_per_report;
  }

  endpoint manager_;
  ingress_state shared_;
  http_server server_;
  asio::io_context& context_ = server_.context();
  std::vector<std::weak_ptr<const route_table>> generations_;  ///< Those still in use, oldest first.
};

}  // namespace

void run_ingress(const ingress_orders& orders) {
  const address at{orders.host, static_cast<std::uint16_t>(orders.port)};
  std::optional<ingress> running;
  try {
    running.emplace(orders.manager, at);
  } catch (const listen_error& cause) {
    throw input_error{fmt::format("cannot listen on {}: {}. Choose another host or port, or port 0 for any",
                                  to_string(at), cause.what())};
  }
  running->run();
}

}  // namespace troupe::detail
