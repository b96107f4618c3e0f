// GCC 12 miscompiles `co_await` in the condition of a loop and in `?:`, so it stands in neither here.

#include "http/connection.hpp"

#include <fmt/core.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "http/ingress.hpp"
#include "http/json_input.hpp"
#include "http/signatures.hpp"

namespace troupe::detail {
namespace {

namespace beast = boost::beast;

constexpr auto idle_time = 75s;
constexpr auto head_time = 10s;
/// A body has this long, and one more second for every so many bytes of it that have come.
constexpr auto body_time = 10s;
constexpr std::int64_t body_bytes_per_second = 8 << 10;
/// For the client to take any more of a response.
constexpr auto write_time = 30s;
/// Closing a socket with unread bytes resets it, and the client might lose the response.
constexpr auto linger_time = 2s;
/// A client that has only shut its own direction looks like one that has left, so it gets this long.
constexpr auto hang_up_grace = 1s;

constexpr std::size_t id_bytes_max = 128;
constexpr std::size_t first_buffer_bytes = 4 << 10;
constexpr std::size_t buffer_bytes_max = 2 * std::size_t{head_bytes_max};
constexpr std::size_t light_bytes_max = 64 << 10;

/// The client has gone, so there is nobody to tell.
struct hung_up {};

/// Whatever is heavy goes to the pool, so that it holds up no other connection.
template <class Convert>
asio::awaitable<std::invoke_result_t<Convert>> converted(asio::thread_pool& pool, bool is_heavy,
                                                         const Convert& convert) {
  if (!is_heavy) co_return convert();
  const auto body = [&]() -> asio::awaitable<std::invoke_result_t<Convert>> { co_return convert(); };
  co_return co_await asio::co_spawn(pool, body, asio::use_awaitable);
}

bool expects_continue(const request_parser& parser) {
  const auto expectation = parser.request.headers.find("expect");
  return expectation != parser.request.headers.end() && !parser.is_http_1_0 &&
         beast::iequals(expectation->second, "100-continue");
}

std::optional<http_response> refusal_of_syntax(beast::error_code problem, std::size_t unread_bytes) {
  if (problem == beast::http::error::header_limit || (problem && unread_bytes >= buffer_bytes_max))
    return refusal(431, fmt::format("the headers are larger than {} bytes", head_bytes_max));
  if (problem && problem != beast::http::error::need_more)
    return refusal(400, "the request is not HTTP: " + problem.message());
  return std::nullopt;
}

bool is_heavy(std::span<const object> results) {
  return std::ranges::any_of(results,
                             [](const object& each) { return each->result.content.size > light_bytes_max; });
}

}  // namespace

struct connection::exchange {
  explicit exchange(ingress_state& ingress) : shared{ingress} {}
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange() {
    shared.buffered_bytes -= buffered_bytes;
    if (!route) return;
    traffic& ended = shared.ended[route->signature.path];
    if (status == 503) {
      ++ended.refused;
    } else {
      ended.add_call(steady::now() - began, status == 0 || status >= 500);
    }
  }

  bool keeps_alive() const {
    return parser.is_done() && !parser.has_unknown_length && parser.keep_alive() && !shared.is_closing;
  }

  /// The client's own, or a proxy's, if it is fit for a header and a log.
  std::string id() const {
    const auto given = parser.request.headers.find("x-request-id");
    const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
    const bool is_fit = given != parser.request.headers.end() && !given->second.empty() &&
                        given->second.size() <= id_bytes_max && std::ranges::all_of(given->second, is_plain);
    return is_fit ? given->second : fmt::format("{}-{:x}", shared.id_prefix, number);
  }

  ingress_state& shared;
  const std::uint64_t number = ++shared.requests;
  request_parser parser;
  std::shared_ptr<const route_table> routes;
  const route_spec* route = nullptr;
  std::int64_t buffered_bytes = 0;
  deadline began{};
  int status = 0;
};

class connection::waker final : public listener {
public:
  explicit waker(connection& sleeper)
      : sleeper_{sleeper.weak_from_this()},
        executor_{sleeper.alarm_.get_executor()},
        has_results_{sleeper.shared_.has_results} {}

  void on_resolved(const object&) override {
    // Listeners on constants may outlive the ingress.
    if (sleeper_.expired()) return;
    has_results_ = true;
    asio::post(executor_, [sleeper = sleeper_] {
      if (const auto alive = sleeper.lock()) alive->alarm_.cancel();
    });
  }

private:
  std::weak_ptr<connection> sleeper_;
  asio::any_io_executor executor_;
  std::atomic<bool>& has_results_;
};

connection::connection(ingress_state& shared, asio::ip::tcp::socket socket)
    : shared_{shared},
      alarm_{socket.get_executor(), never},
      socket_{std::move(socket), shared.routes->tls()} {
  enter(phase::reading, head_time);
}

void connection::enter(phase next, steady::duration limit) {
  phase_ = next;
  began_ = steady::now();
  due_ = began_ + limit;
  is_overdue_ = false;
}

void connection::check(deadline now) {
  const bool has_left = phase_ == phase::calling && now - began_ > hang_up_grace && socket_.has_hung_up();
  const bool is_unwanted = shared_.is_closing && phase_ == phase::idle;
  if (has_left || is_unwanted || (now >= due_ && phase_ != phase::reading && phase_ != phase::calling))
    return close();
  if (now < due_) return;
  is_overdue_ = true;
  if (phase_ == phase::calling) {
    alarm_.cancel();
  } else {
    socket_.interrupt();
  }
}

void connection::close() {
  socket_.close();
  is_overdue_ = true;
  alarm_.cancel();
}

asio::awaitable<void> connection::serve() {
  waker_ = std::make_shared<waker>(*this);
  if (!co_await socket_.shake_hands()) co_return;
  try {
    for (bool keeps_alive = true; keeps_alive;) keeps_alive = co_await answer_one();
    co_await linger();
  } catch (const hung_up&) {
    co_return;
  }
}

/// Returns whether the connection can take another request.
asio::awaitable<bool> connection::answer_one() {
  if (unread_.empty()) {
    enter(phase::idle, idle_time);
    if (!co_await read_more()) throw hung_up{};
  }
  exchange current{shared_};
  enter(phase::reading, head_time);
  current.began = began_;
  if (auto refused = co_await read(current, false)) co_return co_await send(current, std::move(*refused));

  current.routes = shared_.routes;
  auto resolved = current.routes->resolve(current.parser.request, shared_.is_healthy);
  if (auto* const answer = std::get_if<http_response>(&resolved))
    co_return co_await send(current, std::move(*answer));
  current.route = std::get<const route_spec*>(resolved);
  if (!current.parser.is_done()) {
    if (auto refused = co_await read(current, true)) co_return co_await send(current, std::move(*refused));
  }
  co_return co_await call(current, *current.route);
}

/// Reads a request's head, or then its body. Returns the refusal, if there is one.
asio::awaitable<std::optional<http_response>> connection::read(exchange& current, bool wants_body) {
  request_parser& parser = current.parser;
  const std::uint64_t bytes_max = wants_body ? current.routes->spec().http.body_bytes_max : 0;
  const auto too_large = [&] {
    return refusal(413, fmt::format("the body is larger than {} bytes", bytes_max));
  };
  if (wants_body) {
    if (parser.content_length().value_or(0) > bytes_max) co_return too_large();
    if (expects_continue(parser)) co_await write("HTTP/1.1 100 Continue\r\n\r\n");
    enter(phase::reading, body_time);
  }

  while (wants_body ? !parser.is_done() : !parser.is_header_done()) {
    beast::error_code problem = beast::http::error::need_more;
    if (!unread_.empty())
      unread_ = unread_.subspan(parser.put(asio::const_buffer{unread_.data(), unread_.size()}, problem));
    const std::int64_t bytes = std::ssize(parser.request.body);
    shared_.buffered_bytes += bytes - std::exchange(current.buffered_bytes, bytes);
    if (wants_body) due_ = began_ + body_time + 1s * bytes / body_bytes_per_second;

    if (std::cmp_greater(bytes, bytes_max)) co_return too_large();
    if (shared_.buffered_bytes > buffered_bytes_max && std::cmp_greater(bytes, light_bytes_max))
      co_return refusal(503, "too many large requests are under way");
    if (auto refused = refusal_of_syntax(problem, unread_.size())) co_return refused;
    if (!problem) continue;
    if (co_await read_more()) continue;
    if (is_overdue_) co_return refusal(408, "the request came too slowly");
    throw hung_up{};
  }
  co_return std::nullopt;
}

asio::awaitable<bool> connection::read_more() {
  if (is_overdue_) co_return false;
  const std::size_t kept = unread_.size();
  const bool was_filled = unread_.data() + kept == buffer_.data() + buffer_.size();
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  if (was_filled) buffer_.resize(std::clamp(4 * buffer_.size(), first_buffer_bytes, buffer_bytes_max));
  const std::size_t count = co_await socket_.read_some(std::span{buffer_}.subspan(kept));
  unread_ = std::span{buffer_}.first(kept + count);
  co_return count > 0;
}

asio::awaitable<bool> connection::call(exchange& current, const route_spec& route) {
  const version_spec& served = current.routes->spec();
  enter(phase::calling, std::chrono::duration_cast<steady::duration>(served.http.timeout));
  http_response response;
  std::optional<route_run> run;
  try {
    const auto convert_request = [&] { return inputs_from(route.signature, current.parser.request); };
    std::vector<argument> inputs = co_await converted(
        shared_.converter, current.parser.request.body.size() > light_bytes_max, convert_request);
    for (argument& each : inputs) {
      // The store may have no room for a while.
      const auto store = [&] { return shareable(each.constant); };
      if (each.constant.size > inline_bytes_max)
        each.constant = co_await converted(shared_.converter, true, store);
    }
    run.emplace(shared_.process, served.job, route, std::move(inputs), waker_);
    co_await await(*run);
    if (streams(route.signature) && (has_value(run->awaited().front()) || run->has_stream_ended()))
      co_return co_await stream(current, route, *run);

    const auto convert_result = [&] { return response_from(route.signature, run->awaited()); };
    response = co_await converted(shared_.converter, is_heavy(run->awaited()), convert_result);
  } catch (const std::exception& cause) {
    response = refuse(current, cause, run ? &*run : nullptr);
  }
  if (run) keep_if_slow(current, *run, response.status);
  run.reset();
  co_return co_await send(current, std::move(response));
}

void connection::keep_if_slow(const exchange& current, const route_run& run, int status) {
  const std::chrono::nanoseconds took = steady::now() - current.began;
  const int version = current.routes->spec().number;
  if (!shared_.slowest.wants(version, took)) return;
  shared_.slowest.add({current.id(), version, current.route->signature.path, status,
                       wall_clock_ns() - took.count(), took, run.steps(*current.route)});
}

asio::awaitable<bool> connection::stream(exchange& current, const route_spec& route, route_run& run) {
  const bool has_chunks = !current.parser.is_http_1_0;
  const bool keeps_alive = has_chunks && current.keeps_alive();
  const auto framed = [&](const std::string& event) {
    return has_chunks ? fmt::format("{:x}\r\n{}\r\n", event.size(), event) : event;
  };
  const http_response head{200, {}, {{"Content-Type", "text/event-stream"}, {"Cache-Control", "no-cache"}}};
  std::string unsent =
      head_of(head, has_chunks ? framing::chunks : framing::end_of_connection, keeps_alive, current.id());
  current.status = head.status;
  if (current.parser.request.method == "HEAD") {
    co_await write(unsent);
    co_return keeps_alive;
  }

  try {
    while (!run.has_stream_ended()) {
      const auto convert = [&] { return framed(event_from(route.signature, run.awaited().front())); };
      unsent += co_await converted(shared_.converter, is_heavy(run.awaited()), convert);
      co_await write(unsent);
      unsent.clear();
      run.next_item();
      enter(phase::calling,
            std::chrono::duration_cast<steady::duration>(current.routes->spec().http.timeout));
      co_await await(run);
    }
  } catch (const std::exception& cause) {
    const http_response failure = refuse(current, cause, &run);
    current.status = failure.status;
    unsent += framed(fmt::format("event: error\ndata: {}\n\n", failure.body));
  }
  unsent += framed("");
  co_await write(unsent);
  co_return keeps_alive;
}

asio::awaitable<void> connection::await(const route_run& run) {
  ++shared_.awaiting;
  boost::system::error_code cancelled;
  while (!run.is_ready() && !is_overdue_)
    co_await alarm_.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  --shared_.awaiting;
  if (!run.is_ready()) throw timeout_error{"the request took too long"};
}

http_response connection::refuse(const exchange& current, const std::exception& cause, const route_run* run) {
  http_response response = refusal_for(cause);
  if (response.status != 500) return response;
  if (!shared_.is_healthy && dynamic_cast<const actor_died_error*>(&cause)) response = outage_refusal();
  if (shared_.log_lines_left-- <= 0) return response;
  const version_spec& served = current.routes->spec();
  const std::string part = run ? run->failed_part(*current.route) : "";
  const std::string line =
      fmt::format("{} of '{}' failed{} (request {}): {}", current.route->signature.path, served.application,
                  part.empty() ? "" : " in " + part, current.id(), explain_with_trace(cause));
  if (served.forked_job) {
    fmt::print(stderr, "{}\n", line);
  } else {
    shared_.process.with_objects(
        [&](object_table& objects) { objects.send(served.job.program, notice{line}); });
  }
  return response;
}

asio::awaitable<bool> connection::send(exchange& current, http_response response) {
  const bool keeps_alive = current.keeps_alive();
  current.status = response.status;
  std::string bytes = head_of(response, framing::length, keeps_alive, current.id());
  if (current.parser.request.method == "HEAD") response.body.clear();
  if (response.body.size() <= light_bytes_max) bytes += std::exchange(response.body, {});
  co_await write(bytes);
  if (!response.body.empty()) co_await write(response.body);
  co_return keeps_alive;
}

asio::awaitable<void> connection::write(std::string_view bytes) {
  while (!bytes.empty()) {
    enter(phase::writing, write_time);
    const std::size_t count = co_await socket_.write_some(bytes);
    if (count == 0) throw hung_up{};
    bytes.remove_prefix(count);
  }
}

asio::awaitable<void> connection::linger() {
  enter(phase::idle, linger_time);
  co_await socket_.finish();
  for (bool has_more = true; has_more;) {
    unread_ = unread_.last(0);
    has_more = co_await read_more();
  }
}

}  // namespace troupe::detail
