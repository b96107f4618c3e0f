#include <rapidcheck.h>

#include <fmt/core.h>
#include <catch2/catch.hpp>
#include <memory>
#include <thread>

#include "node_link.hpp"
#include "protocol/transport/local_socket.hpp"
#include "protocol/transport/ring.hpp"
#include "protocol/wire/frame.hpp"
#include "store/arena_allocator.hpp"
#include "support/helpers.hpp"
#include "troupe/detail/buffer.hpp"

using namespace troupe::detail;

TEST_CASE("a ring delivers its bytes in order, however writes and reads interleave", "[unit]") {
  CHECK(rc::check([] {
    const auto shared = std::make_unique<ring>();
    ring_writer writer{*shared};
    ring_reader reader{*shared};
    std::vector<char> sent;
    std::vector<char> received;
    for (int round = 0; round < 12; ++round) {
      const std::vector piece(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, ring::capacity)),
                              static_cast<char>(round));
      const std::size_t room = ring::capacity - (sent.size() - received.size());
      const std::size_t written = writer.write(piece);
      RC_ASSERT(written == std::min(piece.size(), room));
      sent.insert(sent.end(), written, static_cast<char>(round));
      if (*rc::gen::arbitrary<bool>()) reader.read(received);
    }
    reader.read(received);
    RC_ASSERT(received == sent);
  }));
}

TEST_CASE("a sleeping reader is woken once, and one with bytes to read does not sleep", "[unit]") {
  const auto shared = std::make_unique<ring>();
  ring_writer writer{*shared};
  ring_reader reader{*shared};
  REQUIRE(reader.fall_asleep());
  writer.write(std::string_view{"a"});
  CHECK(writer.must_wake_reader());
  CHECK_FALSE(writer.must_wake_reader());
  CHECK_FALSE(reader.fall_asleep());
}

TEST_CASE("a frame is taken only when all of it is there", "[unit]") {
  const std::array objects{carried_object{{{node_id{1}, 2}, 3}, group_id{4}}};
  const frame_bytes whole = copy_frame({.objects = objects, .body = bytes_of("hello")});
  frame taken;
  for (std::size_t size = 0; size < whole.size(); ++size) {
    std::span<const char> part{whole.data(), size};
    CHECK_FALSE(take_frame(part, taken));
  }
  taken = view_frame(whole);
  CHECK(taken.objects.front().id == objects.front().id);
  CHECK(taken.objects.front().made_by == group_id{4});
  CHECK(buffer{nullptr, taken.body}.text() == "hello");
}

TEST_CASE("a node of another protocol version is refused with both versions named", "[unit]") {
  const node_id node = random_node_id();
  const descriptor listener = listen_locally(socket_name(service_at(node, port::router)));
  const std::jthread newer_node{[&] {
    descriptor socket;
    if (!troupe::test::eventually([&] { return static_cast<bool>(socket = accept_locally(listener)); }))
      return;
    descriptor memory;
    receive_greeting(socket, memory, 30'000);
    send_greeting(socket, {protocol_version + 1, {}}, memory);
  }};
  CHECK_THROWS_WITH(greet_node(node, {}),
                    Catch::Contains(fmt::format("protocol version {:08x}", protocol_version)) &&
                        Catch::Contains(fmt::format("speaks version {:08x}", protocol_version + 1)));
}

TEST_CASE("the arena hands out disjoint pages, and is whole again once they are freed", "[unit]") {
  CHECK(rc::check([](const std::vector<std::uint16_t>& sizes) {
    arena_allocator arena{1 << 20};
    std::map<std::uint64_t, std::uint64_t> taken;
    for (const std::uint64_t size : sizes) {
      if (const auto offset = arena.allocate(size + 1)) RC_ASSERT(taken.emplace(*offset, size + 1).second);
      if (size % 3 != 0 || taken.empty()) continue;
      const auto victim = taken.extract(std::next(taken.begin(), static_cast<long>(size % taken.size())));
      arena.free(victim.key(), victim.mapped());
    }
    std::uint64_t end = 0;
    for (const auto& [offset, size] : taken) {
      RC_ASSERT(offset >= std::exchange(end, offset + size));
      arena.free(offset, size);
    }
    RC_ASSERT(arena.allocate(arena.capacity()) == std::optional<std::uint64_t>{0});
  }));
}
