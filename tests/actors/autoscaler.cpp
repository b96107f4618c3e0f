#include "deployments/autoscaler.hpp"

#include <catch2/catch.hpp>

#include "actors/messages/traffic.hpp"

namespace {

using namespace troupe;
using namespace troupe::detail;

/// Looks at a load four times a second.
struct scaled {
  /// Returns how often the number of replicas changed.
  int run(std::chrono::seconds time, const std::function<double(int)>& load_at, bool has_refusals = false) {
    int changes = 0;
    for (int look = 0; look < time / 250ms; ++look) {
      const int next = policy.next(options, replicas, {load_at(look), has_refusals}, now += 250ms);
      changes += std::exchange(replicas, next) != next ? 1 : 0;
    }
    return changes;
  }
  int run(std::chrono::seconds time, double load) {
    return run(time, [=](int) { return load; });
  }

  deployment_options options{.max_ongoing = 2, .min_replicas = 0, .max_replicas = 10};
  autoscaler policy{};
  deadline now{};
  int replicas = 1;
};

}  // namespace

TEST_CASE_METHOD(scaled, "the autoscaler goes straight to what a steady load needs, within its bounds",
                 "[unit]") {
  CHECK(run(2s, 9) == 1);
  CHECK(replicas == 5);
  run(2s, 1e12);
  CHECK(replicas == 10);
  CHECK(run(29s, 0) == 0);
  CHECK(run(2s, 0) == 1);
  CHECK(replicas == 0);
}

TEST_CASE_METHOD(scaled, "a load that swings faster than the delays moves the replicas once", "[unit]") {
  CHECK(run(600s, [](int look) { return look / 40 % 2 == 0 ? 8.0 : 0.5; }) == 1);
  CHECK(replicas == 4);
}

TEST_CASE_METHOD(scaled, "a spike, or a load that hovers at a boundary, adds no replica", "[unit]") {
  CHECK(run(600s, [](int look) { return look % 20 == 0 ? 50 : look % 3 == 0 ? 1.9 : 2.05; }) == 0);
}

TEST_CASE_METHOD(scaled, "refused calls add a replica even if the load looks right", "[unit]") {
  CHECK(run(
            2s, [](int) { return 2.0; }, true) == 1);
  CHECK(replicas == 2);
}

TEST_CASE("traffic keeps its totals, and takes rates and latencies from the last seconds", "[unit]") {
  traffic second;
  for (int i = 1; i <= 100; ++i) second.add_call(i * 1ms, i == 1);
  traffic_log log;
  deadline now{};
  for (int i = 0; i < 30; ++i) log.add(second, now += 1s);
  const traffic_figures busy = log.figures(now + 1s);
  CHECK(busy.calls == 3000);
  CHECK(busy.failed == 30);
  CHECK(busy.calls_per_second == Approx(100));
  CHECK(busy.p50 / 1.0ms == Approx(50).epsilon(0.05));
  CHECK(busy.p99 / 1.0ms == Approx(99).epsilon(0.05));
  CHECK(log.figures(now + 1min).calls_per_second == 0);
}
