#include <arpa/inet.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "cases.hpp"
#include "meter.hpp"
#include "troupe/dag.hpp"
#include "wrk.hpp"

namespace troupe::bench {
namespace {

using namespace std::chrono_literals;

int after_10_ms() {
  std::this_thread::sleep_for(10ms);
  return 1;
}

int at_once() {
  return 1;
}

std::vector<int> at_a_fixed_cost(std::vector<int> items) {
  std::this_thread::sleep_for(5ms);
  return items;
}

/// Resident, of this process and its workers.
double memory_mb() {
  double pages = 0;
  const auto add = [&](const std::string& process) {
    double size = 0;
    double resident = 0;
    std::ifstream{"/proc/" + process + "/statm"} >> size >> resident;
    pages += resident;
  };
  add("self");
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::ifstream children{thread.path() / "children"};
    for (std::string child; children >> child;) add(child);
  }
  return pages * getpagesize() / 1e6;
}

double answered_per_second(const wrk_report& run) {
  return run.requests_per_second * static_cast<double>(run.requests - run.refused) /
         static_cast<double>(run.requests);
}

int connect_to(const application& app) {
  const std::string url = app.url();
  const auto port = static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)));
  const sockaddr_in at{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  const int link = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  require(::connect(link, reinterpret_cast<const sockaddr*>(&at), sizeof at) == 0,
          "the ingress takes a connection");
  return link;
}

}  // namespace

void overload() {
  constexpr int places = 12;
  const application app = serve(deployment<after_10_ms>({.max_ongoing = 4, .max_queued = places - 4}).bind());
  const wrk_report full = run_wrk(app.url(), places, 5);
  require(full.refused == 0, "nothing is refused at capacity");
  run_wrk(app.url(), 10 * places, 2);
  const double early_mb = memory_mb();
  const wrk_report flooded = run_wrk(app.url(), 10 * places, 20);
  fmt::print(
      "{} of {:.0f}/s, while {:.0f}/s are offered and refused in {:.2g} ms at the median; memory {:.1f} MB, "
      "then {:.1f} MB\n",
      100 * (1 - answered_per_second(flooded) / answered_per_second(full)), answered_per_second(full),
      flooded.requests_per_second, flooded.p50_ms, early_mb, memory_mb());
}

void slow_clients() {
  const application app = serve(deployment<at_once>().bind());
  const wrk_report alone = run_wrk(app.url(), 1, 5);
  std::vector<int> links(1000);
  for (int& each : links) each = connect_to(app);
  const std::jthread trickler{[&](const std::stop_token& stop) {
    for (std::string_view next = "GET / HTTP/1.1\r\nX: "; !stop.stop_requested(); next = "x") {
      for (std::size_t i = 0; i < links.size(); i += 2)
        ::send(links[i], next.data(), next.size(), MSG_NOSIGNAL);
      std::this_thread::sleep_for(500ms);
    }
  }};
  const wrk_report crowded = run_wrk(app.url(), 1, 5);
  fmt::print("{} at the median of {:.2g} ms; p99 {:.2g} ms against {:.2g} ms\n",
             crowded.p50_ms / alone.p50_ms, crowded.p50_ms, crowded.p99_ms, alone.p99_ms);
}

void batching() {
  const auto calls_per_second = [](int max_batch) {
    const auto model = deployment<batched<at_a_fixed_cost>>({.max_batch = max_batch}).remote();
    model.remote(0).get();
    std::vector<ref<int>> calls(1000);
    const stopwatch watch;
    for (int item = 0; ref<int> & each : calls) each = model.remote(item++);
    for (int item = 0; const ref<int>& each : calls)
      require(each.get() == item++, "each call gets its own result");
    return 1000 / watch.seconds();
  };
  const double single = calls_per_second(1);
  const double together = calls_per_second(deployment_options{}.max_batch);
  fmt::print("{} at {:.0f} calls/s against {:.0f}\n", single / together, together, single);
}

}  // namespace troupe::bench
