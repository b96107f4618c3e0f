#include "node/actor_host.hpp"

#include <catch2/catch.hpp>
#include <future>

#include "protocol/message.hpp"
#include "support/helpers.hpp"

namespace troupe::detail {
namespace {

struct early_reminder {};

/// Gives the reminder every chance to arrive too soon.
struct slow_starter final : service {
  slow_starter(outbox& out, std::promise<void>& reminded, const std::future<void>& seen)
      : reminded{reminded} {
    out.remind(std::chrono::milliseconds{0}, early_reminder{});
    CHECK(seen.wait_for(std::chrono::milliseconds{100}) == std::future_status::timeout);
  }
  void receive(const frame&) override { reminded.set_value(); }

  std::promise<void>& reminded;
};

TEST_CASE("a service gets what it sent itself while it was being made", "[unit]") {
  std::promise<void> reminded;
  const std::future<void> seen = reminded.get_future();
  const auto ignore = [](const frame&) {};
  router routes{random_node_id(), {ignore, ignore, ignore}};
  actor_host services{routes, ""};
  services.add(port::dashboard, GENERATE(actor_host::pace::quick, actor_host::pace::blocking),
               [&](outbox& out) { return std::make_unique<slow_starter>(out, reminded, seen); });
  CHECK(seen.wait_for(test::patience) == std::future_status::ready);
}

}  // namespace
}  // namespace troupe::detail
