#include "ingress/route_request.hpp"

#include <fmt/core.h>

#include "http/json_input.hpp"
#include "http/signatures.hpp"
#include "ingress/route_run.hpp"

namespace troupe::detail {

namespace {

bool is_heavy(std::span<const object> results) {
  return std::ranges::any_of(results,
                             [](const object& each) { return each->result.content.size > light_bytes_max; });
}

class waker final : public listener {
public:
  waker(connection& sleeper, asio::any_io_executor executor, std::atomic<bool>& has_results)
      : sleeper_{sleeper.weak_from_this()}, executor_{std::move(executor)}, has_results_{has_results} {}

  void on_resolved(const object&) override {
    // Listeners on constants may outlive the ingress.
    if (sleeper_.expired()) return;
    has_results_ = true;
    asio::post(executor_, [sleeper = sleeper_] {
      if (const auto alive = sleeper.lock()) alive->wake();
    });
  }

private:
  std::weak_ptr<connection> sleeper_;
  asio::any_io_executor executor_;
  std::atomic<bool>& has_results_;
};

/// A routed request. It keeps the route table that it began with, and is counted however it ends.
class route_request {
public:
  route_request(ingress_state& shared, connection& client, exchange& current, const route_spec& route)
      : shared_{shared}, client_{client}, current_{current}, route_{route} {}
  route_request(route_request&&) = delete;
  ~route_request() {
    traffic& ended = shared_.ended[route_.signature.path];
    if (current_.status == 503) {
      ++ended.refused;
    } else {
      ended.add_call(steady::now() - current_.began, current_.status == 0 || current_.status >= 500);
    }
  }

  asio::awaitable<bool> call() {
    const version_spec& served = routes_->spec();
    client_.begin_work(timeout());
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    http_response response;
    std::optional<route_run> run;
    try {
      const auto convert_request = [&] { return inputs_from(route_.signature, current_.parser.request); };
      std::vector<argument> inputs = co_await converted(
          shared_.converter, current_.parser.request.body.size() > light_bytes_max, convert_request);
      for (argument& each : inputs) {
        // The store may have no room for a while.
        const auto store = [&] { return shareable(each.constant); };
        if (each.constant.size > inline_bytes_max)
          each.constant = co_await converted(shared_.converter, true, store);
      }
      run.emplace(shared_.calls, served.job, route_, std::move(inputs),
                  std::make_shared<waker>(client_, executor, shared_.has_results));
      co_await await(*run);
      if (streams(route_.signature) && (has_value(run->awaited().front()) || run->has_stream_ended()))
        co_return co_await stream(*run);

      const auto convert_result = [&] {
        const auto& headers = current_.parser.request.headers;
        const auto accept = headers.find("accept");
        return response_from(route_.signature, run->awaited(),
                             accept == headers.end() ? std::string_view{} : accept->second);
      };
      response = co_await converted(shared_.converter, is_heavy(run->awaited()), convert_result);
    } catch (const std::exception& cause) {
      response = refuse(cause, run ? &*run : nullptr);
    }
    if (run) keep_if_slow(*run, response.status);
    run.reset();
    co_return co_await client_.send(current_, std::move(response));
  }

private:
  steady::duration timeout() const {
    return std::chrono::duration_cast<steady::duration>(routes_->spec().http.timeout);
  }

  void keep_if_slow(const route_run& run, int status) {
    const std::chrono::nanoseconds took = steady::now() - current_.began;
    const int version = routes_->spec().number;
    if (!shared_.slowest.wants(version, took)) return;
    shared_.slowest.add({current_.id(), version, route_.signature.path, status,
                         wall_clock_ns() - took.count(), took, run.steps(route_)});
  }

  asio::awaitable<bool> stream(route_run& run) {
    const bool has_chunks = !current_.parser.is_http_1_0;
    const bool keeps_alive = has_chunks && current_.keeps_alive();
    const auto framed = [&](const std::string& event) {
      return has_chunks ? fmt::format("{:x}\r\n{}\r\n", event.size(), event) : event;
    };
    const http_response head{200, {}, {{"Content-Type", "text/event-stream"}, {"Cache-Control", "no-cache"}}};
    std::string unsent =
        head_of(head, has_chunks ? framing::chunks : framing::end_of_connection, keeps_alive, current_.id());
    current_.status = head.status;
    if (current_.parser.request.method == "HEAD") {
      co_await client_.write(unsent);
      co_return keeps_alive;
    }

    try {
      while (!run.has_stream_ended()) {
        const auto convert = [&] { return framed(event_from(route_.signature, run.awaited().front())); };
        unsent += co_await converted(shared_.converter, is_heavy(run.awaited()), convert);
        co_await client_.write(unsent);
        unsent.clear();
        run.next_item();
        client_.begin_work(timeout());
        co_await await(run);
      }
    } catch (const std::exception& cause) {
      const http_response failure = refuse(cause, &run);
      current_.status = failure.status;
      unsent += framed(fmt::format("event: error\ndata: {}\n\n", failure.body));
    }
    unsent += framed("");
    co_await client_.write(unsent);
    co_return keeps_alive;
  }

  asio::awaitable<void> await(const route_run& run) {
    ++shared_.awaiting;
    while (!run.is_ready() && !client_.is_overdue()) co_await client_.sleep();
    --shared_.awaiting;
    if (!run.is_ready()) throw timeout_error{"the request took too long"};
  }

  /// `run` is null if the request got no further than its inputs.
  http_response refuse(const std::exception& cause, const route_run* run) {
    http_response response = refusal_for(cause);
    if (response.status != 500) return response;
    if (!shared_.is_healthy && dynamic_cast<const actor_died_error*>(&cause)) response = outage_refusal();
    if (shared_.log_lines_left-- <= 0) return response;
    const version_spec& served = routes_->spec();
    const std::string part = run ? run->failed_part(route_) : "";
    // A client's text must not start a line of its own in the log.
    std::string path = path_;
    std::ranges::replace_if(
        path, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
    const std::string line =
        fmt::format("{} of '{}' failed{} (request {}): {}", path, served.application,
                    part.empty() ? "" : " in " + part, current_.id(), explain_with_trace(cause));
    shared_.process->send(served.job.program, notice{line});
    return response;
  }

  ingress_state& shared_;
  connection& client_;
  exchange& current_;
  const std::string path_ = current_.parser.request.path;  ///< The request itself may be moved into the call.
  const std::shared_ptr<const route_table> routes_ = shared_.routes;
  const route_spec& route_;
};

}  // namespace

asio::awaitable<bool> answer_route(ingress_state& shared, connection& client, exchange& current) {
  auto resolved = shared.routes->resolve(current.parser.request, shared.is_healthy);
  if (auto* const answer = std::get_if<http_response>(&resolved))
    co_return co_await client.send(current, std::move(*answer));
  route_request request{shared, client, current, *std::get<const route_spec*>(resolved)};
  if (!current.parser.is_done()) {
    const std::uint64_t bytes_max = shared.routes->spec().http.body_bytes_max;
    if (auto refused = co_await client.read(current, bytes_max))
      co_return co_await client.send(current, std::move(*refused));
  }
  co_return co_await request.call();
}

}  // namespace troupe::detail
