#include "node/actor_host.hpp"

#include <catch2/catch.hpp>
#include <future>
#include <thread>

#include "protocol/messages/objects.hpp"
#include "protocol/wire/message.hpp"
#include "service_timers.hpp"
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
  actor_host services{routes, nullptr};
  services.add(port::relay, GENERATE(actor_host::pace::quick, actor_host::pace::blocking),
               [&](outbox& out) { return std::make_unique<slow_starter>(out, reminded, seen); });
  CHECK(seen.wait_for(test::wait_limit) == std::future_status::ready);
}

struct memory_wanted {
  object_id reply{};
  bool is_too_large = false;
};

struct allocator final : service {
  explicit allocator(outbox& out) : out{out} {}
  void receive(const frame& in) override {
    const auto request = unpack<memory_wanted>(in);
    if (request.is_too_large) throw std::bad_alloc{};
    answer(out, request.reply, 1);
  }

  outbox& out;
};

TEST_CASE("a service refuses the request at which it throws, and takes the next", "[unit]") {
  std::array<std::promise<outcome>, 2> answers;
  const auto ignore = [](const frame&) {};
  const auto take_answer = [&](const frame& in) {
    const auto reply = unpack<resolved>(in);
    answers.at(reply.id.serial - 1).set_value(reply.result);
  };
  router routes{random_node_id(), {ignore, take_answer, ignore}};
  actor_host services{routes, nullptr};
  services.add(port::relay, actor_host::pace::quick,
               [](outbox& out) { return std::make_unique<allocator>(out); });
  const endpoint asker{routes.self(), endpoint::first_program};
  for (const std::uint64_t serial : {1, 2}) {
    services.deliver({kind_of<memory_wanted>,
                      asker,
                      service_at(routes.self(), port::relay),
                      {},
                      pack(memory_wanted{{asker, serial}, serial == 1}).bytes.span()});
  }
  CHECK_THAT(failure_in(answers[0].get_future().get().content).message,
             Catch::Contains("memory_wanted") && Catch::Contains("bad_alloc"));
  CHECK(decode<int>(answers[1].get_future().get().content) == 1);
}

TEST_CASE("a service's clock stands still while its wake-up is overdue", "[unit]") {
  service_timers timers{[](std::chrono::milliseconds) {}};
  timers.add(0ms, {});
  timers.add(700ms, {});
  std::this_thread::sleep_for(800ms);
  CHECK(timers.take_due().size() == 1);
  CHECK(test::eventually([&] { return timers.take_due().size() == 1; }));
}

}  // namespace
}  // namespace troupe::detail
