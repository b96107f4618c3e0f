#include "serve_workloads.hpp"

#include <fmt/core.h>

#include "troupe/dag.hpp"
#include "wrk.hpp"

namespace troupe::bench {
namespace {

/// Like the peer's, which is one event loop, it runs one call at a time.
struct echoer {
  std::string echo(std::string text) const { return text; }
};

void require_hello(const std::string& echoed) {
  if (echoed != "hello") throw std::runtime_error{"the echo is wrong"};
}

}  // namespace

void serve_handle(const meter& m) {
  const auto echo = deployment<echoer>().remote().method<&echoer::echo>();
  m.of("sync").loop([&] { require_hello(echo.remote("hello").get()); }, "calls/s");
  std::vector<ref<std::string>> round(100);
  const auto run_round = [&] {
    for (ref<std::string>& each : round) each = echo.remote("hello");
    for (const ref<std::string>& each : round) require_hello(each.get());
  };
  m.of("100_in_flight").rate(run_round, 100, "calls/s", 25);
}

void serve_http(const meter& m) {
  const auto [text] = inputs<std::string>("text");
  const application app = serve(deployment<echoer>().bind().method<&echoer::echo>().bind(text));
  const std::string url = app.url("/?text=hello");
  for (const int connections : {1, 32}) {
    if (!m.quick) run_wrk(url, connections, 1);
    std::vector<wrk_report> runs(m.quick ? 1 : meter::default_repeats);
    for (wrk_report& each : runs) {
      each = run_wrk(url, connections, m.quick ? 1 : 3);
      if (each.refused > 0) throw std::runtime_error{"some requests failed"};
    }
    const auto report = [&](std::string_view name, double wrk_report::*figure, std::string_view unit) {
      auto next = runs.begin();
      m.of(fmt::format("c{}_{}", connections, name)).sample([&] { return (*next++).*figure; }, unit);
    };
    report("rate", &wrk_report::requests_per_second, "requests/s");
    report("p50", &wrk_report::p50_ms, "ms");
    report("p99", &wrk_report::p99_ms, "ms");
  }
}

}  // namespace troupe::bench
