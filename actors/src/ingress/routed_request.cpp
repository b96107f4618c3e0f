#include "ingress/routed_request.hpp"

#include <fmt/core.h>

namespace troupe::detail {
namespace {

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

}  // namespace

routed_request::routed_request(ingress_state& ingress, tenant& application, connection& from,
                               http_exchange& begun, const route_spec& found)
    : shared{ingress}, client{from}, current{begun}, route{found}, application_{application} {
  tenant::request::client = &from;
  application_.requests.push_back(*this);
}

routed_request::~routed_request() {
  run.reset();
  traffic& ended = application_.ended[route.signature.path];
  if (current.status == 503) {
    ++ended.refused;
  } else {
    ended.add_call(steady::now() - current.began, current.status == 0 || current.status >= 500);
  }
}

steady::duration routed_request::timeout() const {
  return std::chrono::duration_cast<steady::duration>(routes_->spec().http.timeout);
}

asio::awaitable<void> routed_request::start(std::vector<argument> inputs, std::uint64_t affinity) {
  for (argument& each : inputs) {
    // The store may have no room for a while.
    const auto store = [&] { return shareable(each.constant); };
    if (each.constant.size > inline_bytes_max)
      each.constant = co_await converted(shared.converter, true, store);
  }
  run.emplace(shared.calls, routes_->spec().job, route, std::move(inputs), affinity,
              std::make_shared<waker>(client, client.socket().executor(), shared.has_results));
}

asio::awaitable<void> routed_request::await(function_ref<bool()> is_done) {
  ++shared.awaiting;
  while (!is_done() && !client.is_overdue()) co_await client.sleep();
  --shared.awaiting;
  if (!is_done()) throw timeout_error{"the request took too long"};
}

http_response routed_request::refuse(const std::exception& cause) {
  http_response response = refusal_for(cause);
  if (response.status != 500) return response;
  if (!application_.is_healthy && dynamic_cast<const actor_died_error*>(&cause)) response = outage_refusal();
  if (shared.log_lines_left-- <= 0) return response;
  const version_spec& served = routes_->spec();
  const std::string part = run ? run->failed_part(route) : "";
  // A client's text must not start a line of its own in the log.
  std::string path = path_;
  std::ranges::replace_if(
      path, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  const std::string line =
      fmt::format("{} of '{}' failed{} (request {}): {}", path, served.application,
                  part.empty() ? "" : " in " + part, current.id(), explain_with_trace(cause));
  shared.process->send(served.job.program, notice{line});
  return response;
}

void routed_request::end_calls(int status) {
  const std::chrono::nanoseconds took = steady::now() - current.began;
  const int version = routes_->spec().number;
  if (run && application_.slowest.wants(version, took)) {
    application_.slowest.add({current.id(), version, route.signature.path, status,
                              wall_clock_ns() - took.count(), took, run->steps(route)});
  }
  run.reset();
}

}  // namespace troupe::detail
