// Requests to a route that takes and gives values, as JSON, bytes or server-sent events.

#include <fmt/core.h>

#include "http/json_input.hpp"
#include "http/signatures.hpp"
#include "ingress/routed_request.hpp"

namespace troupe::detail {
namespace {

bool is_heavy(std::span<const object> results) {
  return std::ranges::any_of(results,
                             [](const object& each) { return each->result.content.size > light_bytes_max; });
}

asio::awaitable<bool> stream_events(routed_request& request) {
  http_exchange& current = request.current;
  route_run& run = *request.run;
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
    co_await request.client.write(unsent);
    co_return keeps_alive;
  }

  const auto is_ready = [&] { return run.is_ready(); };
  try {
    while (!run.has_stream_ended()) {
      const auto convert = [&] { return framed(event_from(request.route.signature, run.awaited().front())); };
      unsent += co_await converted(request.shared.converter, is_heavy(run.awaited()), convert);
      co_await request.client.write(unsent);
      unsent.clear();
      run.next_item();
      request.begin_work();
      co_await request.await(is_ready);
    }
  } catch (const std::exception& cause) {
    const http_response failure = request.refuse(cause);
    current.status = failure.status;
    unsent += framed(fmt::format("event: error\ndata: {}\n\n", failure.body));
  }
  unsent += framed("");
  co_await request.client.write(unsent);
  co_return keeps_alive;
}

}  // namespace

asio::awaitable<bool> answer_with_values(routed_request& request) {
  const route_signature& signature = request.route.signature;
  const http_request& given = request.current.parser.request;
  asio::thread_pool& converter = request.shared.converter;
  request.begin_work();
  http_response response;
  try {
    const auto convert_request = [&] { return inputs_from(signature, given); };
    std::vector<argument> inputs =
        co_await converted(converter, given.body.size() > light_bytes_max, convert_request);
    co_await request.start(std::move(inputs));
    const route_run& run = *request.run;
    const auto is_ready = [&] { return run.is_ready(); };
    co_await request.await(is_ready);
    if (streams(signature) && (has_value(run.awaited().front()) || run.has_stream_ended()))
      co_return co_await stream_events(request);

    const auto convert_result = [&] {
      const auto accept = given.headers.find("accept");
      return response_from(signature, run.awaited(),
                           accept == given.headers.end() ? std::string_view{} : accept->second);
    };
    response = co_await converted(converter, is_heavy(run.awaited()), convert_result);
  } catch (const std::exception& cause) {
    response = request.refuse(cause);
  }
  request.end_calls(response.status);
  co_return co_await request.client.send(request.current, std::move(response));
}

}  // namespace troupe::detail
