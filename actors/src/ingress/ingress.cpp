#include "ingress/ingress.hpp"

#include <fmt/core.h>

#include "http/json_writer.hpp"
#include "http/server.hpp"
#include "http/signatures.hpp"
#include "ingress/routed_request.hpp"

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
    shared_.calls.subscribe<routes_published, health_changed, ingress_closed, exchange_part>(*this);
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
    asio::post(context_, [this, message = std::move(message)]() mutable { adopt(std::move(message)); });
  }

  void on(endpoint, const health_changed& message) {
    asio::post(context_, [this, message] {
      const auto found = shared_.tenants.find(message.application);
      if (found != shared_.tenants.end()) found->second.is_healthy = message.is_healthy;
    });
  }

  void on(endpoint, const ingress_closed&) {
    asio::post(context_, [this] {
      deadline limit = steady::now();
      for (const auto& [number, each] : shared_.tenants)
        limit = std::max(
            limit, each.routes ? steady::now() + each.routes->spec().http.closing_time() : each.closed_by);
      server_.close(limit);
    });
  }

  void on(endpoint from, exchange_part message) {
    shared_.has_results = true;
    asio::post(context_, [this, from, part = std::move(message)]() mutable {
      const auto found = shared_.inboxes.find(part.exchange);
      if (found == shared_.inboxes.end()) {
        if (part.kind == part_kind::head) shared_.process->send(from, abandonment_of(part.exchange));
        return;
      }
      exchange_inbox& inbox = *found->second;
      inbox.replica = from;
      part.kind == part_kind::credit ? void(inbox.uncredited_bytes -= part.number)
                                     : inbox.parts.push_back(std::move(part));
      inbox.client.wake();
    });
  }

private:
  void adopt(routes_published message) {
    adopted_ = message.generation;
    tenant& changed = shared_.tenants[message.application];
    if (message.spec.routes.empty()) {
      changed.closed_by = steady::now() + (changed.routes ? changed.routes->spec().http.closing_time() : 0ms);
      changed.routes = nullptr;
      for (const tenant::request& each : changed.requests) each.client->wake();
    } else {
      if (!std::exchange(is_accepting_, true)) server_.start_accepting();
      changed.generations.emplace_back(changed.routes =
                                           std::make_shared<const route_table>(std::move(message)));
      tls_ = changed.routes->tls();
    }
    report();
  }

  /// The application with the longest route for the path, or else any. Null if all have been withdrawn.
  tenant* tenant_for(std::string_view path) {
    tenant* best = nullptr;
    for (std::size_t longest = 0; auto& [number, each] : shared_.tenants) {
      if (!each.routes) continue;
      const route_spec* const route = shared_.tenants.size() > 1 ? each.routes->find(path) : nullptr;
      const std::size_t length = route ? route->signature.path.size() : 0;
      if (best && length <= longest) continue;
      best = &each;
      longest = length;
    }
    return best;
  }

  http_response list_routes(const http_request& head) const {
    nlohmann::ordered_json all = nlohmann::ordered_json::object();
    for (const auto& [number, each] : shared_.tenants) {
      if (!each.routes || !each.routes->is_authorised(head)) continue;
      for (const route_spec& route : each.routes->spec().routes)
        all[route.signature.path] = each.routes->spec().application;
    }
    return json_response(200, dumped(all));
  }

  asio::awaitable<bool> answer(connection& client, http_exchange& current) override {
    const http_request& head = current.parser.request;
    tenant* const application = tenant_for(head.path);
    const auto is_healthy = [](const auto& each) { return each.second.is_healthy || !each.second.routes; };
    std::variant<const route_spec*, http_response> resolved;
    if (head.path == "/-/routes") {
      resolved = list_routes(head);
    } else if (application) {
      resolved = application->routes->resolve(head, std::ranges::all_of(shared_.tenants, is_healthy));
    } else {
      resolved = refusal(404, "there is no such route");
    }
    if (auto* const response = std::get_if<http_response>(&resolved))
      co_return co_await client.send(current, std::move(*response));
    routed_request request{shared_, *application, client, current, *std::get<const route_spec*>(resolved)};
    if (!current.parser.is_done()) {
      const std::uint64_t bytes_max = application->routes->spec().http.body_bytes_max;
      if (auto refused = co_await client.read(current, bytes_max))
        co_return co_await client.send(current, std::move(*refused));
    }
    if (is_exchange(request.route.signature)) co_return co_await answer_exchange(request);
    co_return co_await answer_with_values(request);
  }
  tls_context tls() const override { return tls_; }

  asio::awaitable<void> keep_reporting() {
    asio::steady_timer timer{context_};
    for (int checks = 1;; ++checks) {
      timer.expires_after(http_server::check_period);
      co_await timer.async_wait(asio::use_awaitable);
      bool has_news = false;
      for (auto& [number, each] : shared_.tenants) {
        has_news |= std::ranges::any_of(each.generations, &std::weak_ptr<const route_table>::expired) ||
                    (checks % checks_per_report == 0 && !each.ended.empty());
        if (steady::now() < each.closed_by) continue;
        for (const tenant::request& late : each.requests) late.client->close();
      }
      if (has_news) report();
    }
  }

  void report() {
    ingress_reported news{server_.port(), adopted_};
    for (auto& [number, each] : shared_.tenants) {
      std::erase_if(each.generations, [](const auto& table) { return table.expired(); });
      news.applications[number] = {
          each.generations.empty() ? 0 : each.generations.front().lock()->generation(),
          std::exchange(each.ended, {}), std::exchange(each.slowest, {}).all()};
    }
    std::erase_if(shared_.tenants, [](const auto& each) { return each.second.generations.empty(); });
    shared_.process->send(manager_, news);
    shared_.log_lines_left = log_lines_per_report;
  }

  endpoint manager_;
  ingress_state shared_;
  http_server server_;
  asio::io_context& context_ = server_.context();
  std::uint64_t adopted_ = 0;
  bool is_accepting_ = false;
  tls_context tls_;  ///< Of the version that came last.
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
